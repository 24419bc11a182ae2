"""The first stage of tables/dvc.yaml: fingerprint every node, and have the stages that were named run."""

from datetime import UTC, datetime

from ..pipeline.config.dvc_files import read_stages
from ..pipeline.config.params import read_params
from ..pipeline.papers.choices import Choices
from ..pipeline.papers.description import PAPERS, read_papers
from ..pipeline.papers.fingerprints import write_node_fingerprints
from ..pipeline.papers.runs import FAILED
from ..pipeline.papers.targets import TARGETS, record_request, target_stages
from ..pipeline.runtime.errors import LatError
from .command import run_stage


def request() -> None:
    papers = read_papers()
    if read_stages(TARGETS) != target_stages(papers):
        raise LatError(f"{TARGETS} does not match {PAPERS}. Run `python -m lat.stages.plan`.")
    write_node_fingerprints(Choices(papers, read_params()))
    FAILED.unlink(missing_ok=True)
    record_request(datetime.now(UTC).isoformat())


if __name__ == "__main__":
    run_stage(request)
