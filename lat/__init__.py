"""Reproducible counting, VQA and captioning with linguistically-aware attention."""

from pathlib import Path

# In a checkout or a project the subpackages stand beside this folder. Finding them there, and not through the
# installation, is what makes a queued experiment run its own copy of the code.
_here = Path(__file__).resolve().parent
if not (_here / "stages").is_dir():
    __path__ = [str(_here.parent), str(_here)]
