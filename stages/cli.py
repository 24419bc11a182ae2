"""The `lat` command. Each subcommand imports what it needs, so that `--help` is instant."""

import gc
import json
import os
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Any

import typer

from .. import load
from ..pipeline.config.locations import ROOT, find_project
from ..pipeline.runtime.errors import LatError
from .command import Changes, new_app, run_app
from .compare import compare

app = new_app(no_args_is_help=True, help="Region features, word vectors and models for vision-language research.")
score = new_app(no_args_is_help=True, help="Score anyone's result file with the official metrics.")
app.add_typer(score, name="score")

PROJECT_COMMANDS = ("ask", "caption", "evaluate", "serve", "extract")

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON alone.")]
Checkpoint = Annotated[
    Path, typer.Argument(help="A folder such as results/count_sum/checkpoint, or a Hugging Face name.")
]
Beam = Annotated[int | None, typer.Option(min=1, help="A captioner's beam width. Default: that of its evaluation.")]
Pictures = Annotated[Path, typer.Argument(help="An image, or a folder of them.")]
Figure = Annotated[
    Path | None, typer.Option(help="Draw the attention: a .png, .pdf or .svg, or for a folder, a folder.")
]
StoreOption = Annotated[Path | None, typer.Option("--store", help="Take the image's regions from this store, by name.")]
TableChanges = Annotated[
    list[str] | None, typer.Option("--set", "-S", help="How to read a table, as in -S 'columns={image: photo}'.")
]
Trust = Annotated[bool, typer.Option("--trust", help="Load a detectron2 config that the checkpoint names. It is code.")]


@app.command()
def count(
    image: Pictures,
    things: Annotated[list[str], typer.Argument(help='What to count, such as windows or "red cars".')],
    figure: Annotated[
        Path | None, typer.Option(help="Draw numbered boxes: a .png, .pdf or .svg, or for a folder, a folder.")
    ] = None,
    as_json: AsJson = False,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print CSV alone.")] = False,
    weights: Annotated[str | None, typer.Option(help="Another OWL-ViT or OWLv2: a Hub name, or a folder.")] = None,
) -> None:
    """Count anything in a photograph, or in each one in a folder. It needs no project and no training."""
    from .count import count

    count(image, things, figure, as_json, as_csv, weights)


@app.command()
def init(
    directory: Annotated[Path, typer.Argument(help="A new or empty folder.")],
    data: Annotated[Path | None, typer.Option(help="Images with questions or captions, used in place.")] = None,
    changes: TableChanges = None,
) -> None:
    """Start a Git and DVC project, with its own copy of the source to edit."""
    from ..pipeline.config.git import git
    from ..pipeline.config.params import parse_changes
    from ..pipeline.config.project import check_new_folder, create_project
    from ..pipeline.experiment.lock_file import LOCK, write_first_lock
    from ..pipeline.experiment.own_data import inspect_folder

    if changes and not data:
        raise LatError("--set says how to read the folder of --data. Give that too.")
    check_new_folder(directory)
    create_project(directory, inspect_folder(data, directory, parse_changes(changes or [])) if data else None)
    write_first_lock(directory)
    git(directory, "add", str(LOCK))
    git(directory, "commit", "--message", "Start a LAT project")
    typer.echo(f"Created {directory}. Run `dvc repro` there.")


app.command()(compare)


@app.command()
def upgrade() -> None:
    """Merge the installed version of LAT into this project, keeping your edits and settings."""
    from ..pipeline.config.upgrade import upgrade_project

    if not (project := find_project(Path())):
        raise LatError("This folder is not in a LAT project.")
    upgrade_project(project)


@app.command()
def extract(
    images: Annotated[Path, typer.Argument(help="A folder of images, searched to any depth.")],
    out: Annotated[Path, typer.Option(help="The store to write.")],
    features: Annotated[str | None, typer.Option(help="A key of `detectors`. Default: the selected one.")] = None,
    changes: Changes = None,
    workers: Annotated[int | None, typer.Option(min=1, help="Default: one per GPU, or per four cores.")] = None,
    scheduler: Annotated[str | None, typer.Option(help="An existing Dask scheduler: its address or file.")] = None,
    skip_unreadable: Annotated[bool, typer.Option("--skip-unreadable", help="Leave such images out.")] = False,
) -> None:
    """Extract a region store. Settings are the current project's, or else the defaults."""
    from ..pipeline.config.params import entry, nearest_params, parse_changes, parse_entry
    from ..pipeline.config.settings import ClusterSettings

    params = nearest_params()
    key = features or params.get("features", "")
    values = entry(params, "detectors", key, "--features") | parse_changes(changes or [])
    settings = parse_entry("detectors", key, values)
    given = {"workers": workers, "scheduler": scheduler} if workers or scheduler else {}
    cluster = ClusterSettings.parse(params.get("cluster", {}) | given, "cluster")

    from ..pipeline.extraction.combining import Features, extract_features
    from ..pipeline.extraction.job import find_images

    if not isinstance(settings, Features):
        raise LatError(f"{key} is not a detector. Use `lat import` for features that you already hold.")
    extract_features(images, find_images(images), settings, cluster, out, skip_unreadable)


@app.command("import")
def import_(
    out: Annotated[Path, typer.Option(help="The store to write.")],
    files: Annotated[
        list[str] | None, typer.Argument(help="TSV, .npz, cocobu, HDF5 or .pth: files, zips or folders.")
    ] = None,
    genome: Annotated[
        list[str] | None, typer.Option(help="The same, with Visual Genome's ids. Repeat it for several.")
    ] = None,
    sizes: Annotated[
        list[str] | None,
        typer.Option(help="If the files lack image sizes: the image folder, a JSON or CSV table, or such as 640x480."),
    ] = None,
    ids: Annotated[
        list[str] | None, typer.Option(help="If an HDF5 file lacks ids: a text or JSON file of them. One for each.")
    ] = None,
    classes: Annotated[str | None, typer.Option(help="A file of class names, or `genome`.")] = None,
    attributes: Annotated[str | None, typer.Option(help="A file of attribute names, or `genome`.")] = None,
    classifier: Annotated[str | None, typer.Option(help="The detector's checkpoint, to recover labels.")] = None,
    background: Annotated[str, typer.Option(help="The classifier's background class: first or last.")] = "last",
) -> None:
    """Build a region store from features that you already hold."""
    from ..pipeline.imports.job import ImportSettings, import_features

    names = {"classes": classes, "attributes": attributes, "classifier": classifier, "background": background}
    values = {"source": "pipeline/detectors/imported.py", "files": files or [], "genome_files": genome or []} | names
    import_features(ImportSettings.parse(values | {"sizes": sizes, "ids": ids}, ""), out)


@app.command()
def export(
    store: Annotated[Path, typer.Argument(help="A region store.")],
    file_format: Annotated[
        str, typer.Option("--format", help="npz for openvqa, MCAN and ImageCaptioning.pytorch, or tsv for LXMERT.")
    ],
    out: Annotated[Path, typer.Option(help="A new folder for npz, or a new file for tsv.")],
    images: Annotated[
        Path | None, typer.Option(help="A file with one name or id per line. Exports those, under those names.")
    ] = None,
    regions: Annotated[
        int | None, typer.Option(min=1, help="Give every image this many regions, by keeping its best or padding.")
    ] = None,
    only: Annotated[
        str | None, typer.Option(help="Halve an npz export: x for openvqa and MCAN, or feat for ImageCaptioning.")
    ] = None,
) -> None:
    """Write a store's features in the formats that other projects read."""
    from ..pipeline.store.export import export_store

    export_store(store, file_format, out, images, regions, only)


@app.command()
def ask(
    checkpoint: Checkpoint,
    image: Annotated[Path | None, typer.Argument(help="An image, or a folder of them.")] = None,
    question: Annotated[str | None, typer.Argument(help="The question, in quotes.")] = None,
    questions: Annotated[Path | None, typer.Option(help="A table of images and questions, in place of those.")] = None,
    out: Annotated[Path | None, typer.Option(help="The table's answers: a .csv, .tsv, .json or .jsonl file.")] = None,
    images: Annotated[Path | None, typer.Option(help="The folder of the table's images. Default: its own.")] = None,
    changes: TableChanges = None,
    figure: Figure = None,
    store: StoreOption = None,
    trust: Trust = False,
    as_json: AsJson = False,
    guess: Annotated[
        bool, typer.Option("--guess", help="Have a counting model answer anything with a number.")
    ] = False,
) -> None:
    """Answer a question about a photograph or about each one in a folder, or answer a file of questions."""
    if questions and out and not (image or figure or as_json):
        from .ask_file import ask_file

        ask_file(load(checkpoint, store=store, trust=trust, guess=guess), questions, out, images, changes or [])
    elif image and question is not None and not (questions or out or images or changes):
        from .predict import predict

        predict(load(checkpoint, store=store, trust=trust, guess=guess), image, question, figure, as_json)
    else:
        raise LatError(
            "Give either IMAGE QUESTION, which take --figure and --json, "
            "or --questions FILE --out FILE, which take --images and --set."
        )


@app.command()
def caption(
    checkpoint: Checkpoint,
    image: Pictures,
    figure: Figure = None,
    store: StoreOption = None,
    trust: Trust = False,
    as_json: AsJson = False,
    beam: Beam = None,
) -> None:
    """Caption a photograph, or each one in a folder."""
    from .predict import predict

    predict(load(checkpoint, store=store, trust=trust, beam=beam), image, None, figure, as_json)


@app.command()
def evaluate(
    checkpoint: Checkpoint,
    data: Annotated[Path, typer.Option(help="Images with questions or captions, as for `lat init --data`.")],
    whole: Annotated[bool, typer.Option("--all", help="Score every row as test, whatever its split.")] = False,
    out: Annotated[Path | None, typer.Option(help="A new folder for metrics.json and the predictions.")] = None,
    changes: TableChanges = None,
    beam: Beam = None,
    store: StoreOption = None,
    trust: Trust = False,
    as_json: AsJson = False,
) -> None:
    """Score a checkpoint on other data."""
    from .evaluate_folder import evaluate_folder

    evaluate_folder(load(checkpoint, store=store, trust=trust, beam=beam), data, changes or [], whole, out, as_json)


@app.command()
def serve(
    checkpoints: Annotated[
        list[Path] | None, typer.Argument(help="Checkpoint folders. Default: the counter of `lat count`.")
    ] = None,
    port: Annotated[int, typer.Option(min=1, max=65535)] = 7860,
    trust: Trust = False,
) -> None:
    """Open a page on this machine for asking about photographs."""
    if not (find_spec("starlette") and find_spec("uvicorn")):
        raise LatError("`lat serve` needs Starlette and Uvicorn. Install LAT with its `serve` extra.")
    from ..pipeline.predicting import web

    web.serve(checkpoints or [], port, trust)


@score.command("vqa")
def score_vqa(
    annotations: Annotated[Path, typer.Argument(help="A VQA annotation file, or any table of questions.")],
    results: Annotated[Path, typer.Argument(help="A JSON list of question_id and answer.")],
    changes: TableChanges = None,
    as_json: AsJson = False,
) -> None:
    """The official VQA accuracy, overall and by answer type."""
    from ..pipeline.config.params import parse_changes
    from ..pipeline.metrics import result_files

    gc.disable()  # the collector would scan millions of answers, and find nothing to free

    _show_scores(result_files.score_vqa(annotations, results, parse_changes(changes or [])), as_json)


@score.command("captions")
def score_captions(
    references: Annotated[Path, typer.Argument(help="A COCO or Karpathy file, or any table of captions.")],
    results: Annotated[Path, typer.Argument(help="A JSON list of image_id and caption.")],
    spice: Annotated[bool, typer.Option(help="SPICE is slow, and first downloads CoreNLP.")] = True,
    changes: TableChanges = None,
    as_json: AsJson = False,
) -> None:
    """BLEU, METEOR, ROUGE-L, CIDEr and SPICE, times 100."""
    from ..pipeline.config.params import parse_changes
    from ..pipeline.metrics import result_files

    _show_scores(result_files.score_captions(references, results, spice, parse_changes(changes or [])), as_json)


def _show_scores(scores: dict[str, Any], as_json: bool) -> None:
    from ..pipeline.metrics.scores import numbers, remarks, rounded

    lines = [*(f"{name:12}{value:7.2f}" for name, value in numbers(scores).items()), *remarks(scores)]
    typer.echo(json.dumps(rounded(scores), indent=2) if as_json else "\n".join(lines))


@app.command()
def inspect(
    store: Annotated[Path, typer.Argument(help="A region or word store.")],
    as_json: AsJson = False,
) -> None:
    """Verify every byte of a store, and print its counts and provenance."""
    from ..pipeline.store.summary import describe, summarise

    summary = summarise(store)
    typer.echo(json.dumps(summary, indent=2) if as_json else describe(summary))


@app.command()
def cache(
    prune: Annotated[bool, typer.Option("--prune", help="Remove interrupted work, and unused regions.")] = False,
) -> None:
    """Show the size of the cache: finished extraction, interrupted training and downloads."""
    from rich.filesize import decimal

    from ..pipeline.io.files import cache_folder

    if prune:
        from ..pipeline.store.feature_cache import feature_caches
        from ..pipeline.training.resuming import prune_training_states

        removed = [*(each for features in feature_caches() for each in features.prune()), *prune_training_states()]
        for path, size in removed:
            typer.echo(f"Removed {path} ({decimal(size)})")
        typer.echo(f"Freed {decimal(sum(size for _, size in removed))}.")
    files = (Path(folder, name) for folder, _, names in os.walk(cache_folder()) for name in names)
    typer.echo(f"{cache_folder()}: {decimal(sum(file.lstat().st_size for file in files))}")


def main() -> None:
    """Inside a project, the commands that run models and detectors use that project's copy of the code."""
    project = find_project(Path()) if sys.argv[1:2] and sys.argv[1] in PROJECT_COMMANDS else None
    # A project further up that belongs to someone else is not trusted to run, as in Git.
    if project and project != ROOT and (project == Path.cwd().resolve() or project.stat().st_uid == os.getuid()):
        search_path = os.pathsep.join(filter(None, [str(project), os.environ.get("PYTHONPATH")]))
        command = [sys.executable, "-P", "-m", "lat", *sys.argv[1:]]
        os.execve(sys.executable, command, os.environ | {"PYTHONPATH": search_path})
    run_app(app)
