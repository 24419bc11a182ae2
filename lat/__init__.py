"""Reproducible counting, VQA and captioning with linguistically-aware attention."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .pipeline.predicting.counter import Count
    from .pipeline.predicting.pictures import Picture
    from .pipeline.predicting.predictor import Predictor
    from .pipeline.store.regions import RegionStore

__all__ = ["count", "load", "open_store"]
__version__ = "0.3.0"

# In a checkout or a project, the subpackages are beside this folder. Loading them from there, and not from the
# installation, makes a queued experiment run its own copy of the code. The links in this folder are for editors.
_here = Path(__file__).resolve().parent
if not (_here / "template").is_dir():
    __path__ = [str(_here.parent), str(_here)]


def count(image: "Picture", things: str | Sequence[str], *, weights: str | None = None) -> "Count | list[Count]":
    """Counts anything, with no training: `lat.count("street.jpg", "windows").answer`.

    Several things, or a folder of images, give a list with one count for each image and thing.
    """
    from .pipeline.predicting.counter import count

    return count(image, things, weights)


def load(
    checkpoint: str | Path, *, store: str | Path | None = None, trust: bool = False, guess: bool = False
) -> "Predictor":
    """A model with its own detector and words: `lat.load(path).ask("cat.jpg", "How many cats?").answer`."""
    from .pipeline.predicting.predictor import Predictor

    return Predictor(Path(checkpoint), Path(store) if store else None, trust, guess)


def open_store(path: str | Path) -> "RegionStore":
    """Regions by an image's name or id: `lat.open_store(path)[42].features`."""
    from .pipeline.store.regions import RegionStore

    return RegionStore(Path(path))
