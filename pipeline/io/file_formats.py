"""Telling from a file's first bytes what it is, for messages about files that can't be used."""

import re
from pathlib import Path

HEAD_BYTES = 4096
WORD_VECTORS = "a file of GloVe or word2vec word vectors"

# The first pattern that matches at the start of the file names it.
FORMATS = (
    (rb"\x93NUMPY.{0,100}'\|O'", "a pickle inside a NumPy .npy file, which is never opened because it can run code"),
    (rb"\x93NUMPY", "a NumPy .npy file of one array"),
    (rb"\x80\x02\x8a\x0a\x6c\xfc|PK\x03\x04.{26}[^\0]*?/data\.pkl", "a PyTorch file, whose usual ending is .pth"),
    (rb"PK\x03\x04.{26}[^\0]*?\.npy", "a NumPy archive, whose usual ending is .npz"),
    (rb"PK\x03\x04", "a zip archive, which is read only if its name ends in .zip and it is not inside another"),
    (rb"\x80[\x02-\x05]|\([dl]p[01]\n", "a Python pickle, which is never opened because it can run code"),
    (rb"\x89HDF", "an HDF5 file, whose usual ending is .h5 or .hdf5"),
    (rb"\x1f\x8b", "a gzip file, which is read only if its name ends in .gz"),
    (rb".{257}ustar", "a tar archive, which must be unpacked first"),
    (rb"BZh[1-9]1AY|\xfd7zXZ|7z\xbc\xaf|Rar!\x1a|\x28\xb5\x2f\xfd", "a compressed file, which must be unpacked first"),
    (rb".{16}\xde\xc0\xef\xbe", "an LMDB database"),
    (rb"SQLite format 3", "an SQLite database"),
    (rb"PAR1", "a Parquet table"),
    (rb"ARROW1|\xff{4}", "an Arrow table"),
    (rb"MATLAB \d", "a MATLAB file"),
    (rb".{4}\0{4}\{\"", "a safetensors file"),
    (rb"\xba\x16\x4f\x2f", "a fastText model, whose vectors are also published as a .vec text file"),
    (rb"\xff\xd8\xff|\x89PNG|GIF8|RIFF.{4}WEBP", "an image"),
    (rb"\xff\xfe|\xfe\xff", "UTF-16 text, which must be saved as UTF-8"),
    (rb"version https://git-lfs", "a Git LFS pointer, whose file `git lfs pull` downloads"),
    (rb"\d+ \d+\r?\n", WORD_VECTORS),
    (rb"\S+( -?\d[-+.e\d]*){2}", WORD_VECTORS),
    (rb"\s*[\[{]", "a JSON file"),
    (rb"\s*<", "an HTML or XML page, such as a failed download leaves"),
    (rb"[^\n\t\0]*,[^\n\t\0]*(\n|\Z)", "a comma-separated text file"),
    (rb"\s*\Z", "empty"),
)


def read_head(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(HEAD_BYTES)


def is_binary(head: bytes) -> bool:
    """Whether the bytes have a control character that text never has."""
    return bool(re.search(rb"[\x00-\x08]", head[:HEAD_BYTES]))


def describe_format(head: bytes) -> str:
    """Completes the sentence "The file is ..."."""
    for pattern, description in FORMATS:
        if re.match(pattern, head[:HEAD_BYTES], re.DOTALL):
            return description
    return "a binary file of an unknown format" if is_binary(head) else "plain text"
