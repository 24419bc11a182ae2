"""Choosing which files of a folder are its tables, and saying what became of every file."""

from collections import Counter, defaultdict
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path, PurePosixPath

from ..io.image_files import is_box_file, is_image
from ..runtime.console import say
from ..runtime.errors import LatError, some
from ..store.tables import SPLITS
from .extra_tables import find_extra_tables
from .formats.examples import ExampleTable, ReadingSettings, check_named_columns, named_split, read_examples
from .formats.records import is_id
from .formats.sheet import NotATable, describe_heading
from .formats.sheets import SUFFIXES
from .formats.split_names import name_words, split_in_folders
from .formats.text import UnknownEncoding, read_lines
from .image_finder import ImageFinder

MAX_BYTES = 2**31  # a larger text file is more likely to hold features or word vectors
MOST_LINES = 20  # of the account of the files that were read, and of those that were not
# A part of a file's name, and what stands in its place in the name of the file that papers use.
SUPERSEDED = {"_all_questions": "_balanced_questions", ".lemma.token": ".token"}
HOW_TO_NAME_COLUMNS = "Name a table's columns with a setting such as `columns: {image: photo, question: asked}`."


class TableFiles:
    """The tables under a folder. Each row's `image` is a file of the folder, or else the row is marked `left_out`."""

    def __init__(self, folder: Path, files: dict[str, str], patterns: list[str], settings: ReadingSettings) -> None:
        self.folder, self.settings, self.finder = folder, settings, ImageFinder(folder, files)
        self.is_chosen = bool(patterns)  # whether the user listed the tables
        self.tables: list[ExampleTable] = []
        self.image_lists: dict[str, tuple[str, set[str]]] = {}  # by file: a split, and the images in it
        self.not_read: dict[str, list[str]] = defaultdict(list)  # by reason

        names = [name for name in files if not is_image(name) and not is_box_file(name)]
        chosen = _matching(names, patterns, folder)
        for name in names:
            if name in chosen:
                self._read(name, required=True)
            elif reason := self._reason_to_skip(name):
                self.not_read[reason].append(name)
            else:
                self._read(name, required=PurePosixPath(name.lower()).stem in ("questions", "captions"))
        check_named_columns(self.tables, settings, folder)
        for table in self.tables:
            self._split_by_name(table)
            self._find_images(table)
        if not self.is_chosen:
            extra = find_extra_tables(self.tables)
            self.tables = [table for table in self.tables if table not in extra]
            for table, reason in extra.items():
                self.not_read[reason].append(self.name_of(table))
        if not self.tables:
            problem = f"{folder} holds no usable table of questions or captions, nor VQA v2's train_questions.json."
            raise LatError("\n".join([problem, *self._not_read_lines(), HOW_TO_NAME_COLUMNS]))

    def name_of(self, table: ExampleTable) -> str:
        return table.name.removeprefix(f"{self.folder}/")

    def say_what_was_read(self) -> None:
        lines = [self._describe(table) for table in self.tables[:MOST_LINES]]
        if rest := self.tables[MOST_LINES:]:
            lines.append(f"Also read: {some([self.name_of(table) for table in rest])}.")
        lines += [
            f"{name}: a list of {len(each):,} {split} images." for name, (split, each) in self.image_lists.items()
        ]
        lines += self._not_read_lines()
        if self.not_read and not self.is_chosen:
            lines.append("The settings `tables`, `columns` and `splits` change what is read.")
        say("\n".join(lines))

    def _reason_to_skip(self, name: str) -> str | None:
        """Why a file is not even opened."""
        path = self.folder / name
        if self.is_chosen:
            return "not in `tables`"
        if path.suffix.lower() not in SUFFIXES or path.name.startswith("~$"):  # Excel's lock file
            return "not in a format that LAT reads"
        if path.suffix.lower() == ".txt" and self.finder.with_ending(name[: -len(".txt")]):
            return "named after an image"  # a detector's labels, say, of which there may be 100,000
        for part, usual in SUPERSEDED.items():
            if part in path.name and any(usual in other and part not in other for other in self.finder.files):
                return f"papers use the files with `{usual}` in their names"
        if path.stat().st_size > MAX_BYTES:
            return "over 2 GiB, and not in `tables`"
        return None

    def _read(self, name: str, required: bool) -> None:
        try:
            tables, other_titles = read_examples(self.folder / name, self.settings)
        except UnknownEncoding as error:
            if required or not name.lower().endswith(".txt"):
                raise LatError(f"{error} Or give its encoding with a setting such as `encoding: cp1251`.") from None
            self.not_read["in an unknown encoding, which the setting `encoding` can give"].append(name)
        except NotATable as error:
            if self._read_image_list(name):
                return
            if required:
                raise LatError(f"{error} {HOW_TO_NAME_COLUMNS}") from None
            self.not_read[error.reason].append(name)
        except LatError as error:
            if required:
                raise
            raise LatError(f"{error} If it is no part of the data, list those that are: `tables: [NAME]`.") from None
        else:
            self.tables += tables
            for title in other_titles:
                self.not_read["no questions or captions"].append(f"{name} ({title})")

    def _read_image_list(self, name: str) -> bool:
        """Whether the file is a list of one split's images, such as Flickr_8k.trainImages.txt."""
        split = named_split(PurePosixPath(name).name, self.settings)
        if not split or not name.lower().endswith(".txt"):
            return False
        cells = [line.strip() for line in read_lines(self.folder / name, self.settings.encoding) if line.strip()]
        found = [self.finder.matches(cell, split=split) for cell in cells]
        images = {matches[0] for matches in found if len(matches) == 1}
        if len(images) <= len(cells) / 2:
            return False
        self.image_lists[name] = split, images
        return True

    def _split_by_name(self, table: ExampleTable) -> None:
        """Rows with no split of their own take that of their worksheet, their file or its folder."""
        path = table.path.relative_to(self.folder)
        split: str | None = self.settings.splits.get(path.as_posix()) or named_split(table.title, self.settings)
        split = split or named_split(path.name, self.settings)
        if not split and "eval" in name_words(path.name):
            has_test = any(named_split(other.path.name, self.settings) == "test" for other in self.tables)
            split = "val" if has_test else "test"
        if not split and sum(other.kind == table.kind for other in self.tables) > 1:
            split = split_in_folders(path.as_posix())
        for row in table.rows:
            row["split"] = row["split"] or split

    def _find_images(self, table: ExampleTable) -> None:
        beside = table.path.parent.relative_to(self.folder).as_posix()
        find = cache(self.finder.matches)
        for row in table.rows:
            cell = row["image_cell"]
            matches = find(cell, beside, row["split"]) if cell else []
            if len(matches) > 1:
                raise LatError(
                    f"{table.name}, {table.place(row)}: {cell} could be any of {some(matches)}. Give more of its path."
                )
            if matches:
                row["image"] = matches[0]
            else:
                row["left_out"] = "missing_image" if cell else "empty_cell"

    def _describe(self, table: ExampleTable) -> str:
        sizes = Counter(row["split"] for row in table.rows)
        splits = ", ".join(f"{sizes[split]:,} {split or 'with no split'}" for split in (*SPLITS, None) if sizes[split])
        roles = [f"{role.replace('_', ' ')}: {describe_heading(names)}" for role, names in table.columns.items()]
        taken = {name for names in table.columns.values() for name in names}
        if unused := [name for name in table.sheet.columns if name.strip() and name not in taken]:
            roles.append(f"not used: {describe_heading(unused)}")
        encoding = f" (read as {table.encoding})" if table.encoding not in (None, "utf_8") else ""
        lines = [f"{self.name_of(table)}{encoding} holds {table.kind}. Rows: {splits or 'none'}."]
        lines.append(f"  Columns: {'; '.join(roles)}.")
        example = next((row for row in table.rows if "left_out" not in row), None)
        if example and is_id(example["image_cell"]):
            lines.append(f"  Images are found by number: {example['image_cell']} is {example['image']}.")
        return "\n".join(lines)

    def _not_read_lines(self) -> list[str]:
        lines = [f"Not read: {some(sorted(names))}: {reason}." for reason, names in self.not_read.items()]
        rest = [name for names in list(self.not_read.values())[MOST_LINES:] for name in names]
        return [*lines[:MOST_LINES], f"Not read either: {some(rest)}."] if rest else lines


def _matching(names: list[str], patterns: list[str], folder: Path) -> set[str]:
    """The files whose path, or an ending of it, matches one of the patterns."""
    chosen = set()
    for pattern in patterns:
        found = {name for name in names if name == pattern or fnmatchcase(f"/{name}", f"*/{pattern}")}
        if not found:
            raise LatError(f"`tables` lists {pattern}, and {folder} has no such file. It has {some(names, 10)}.")
        chosen |= found
    return chosen
