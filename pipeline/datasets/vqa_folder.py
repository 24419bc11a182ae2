"""A folder of images with VQA v2 files, caption files or both, and with HowMany-QA's ids if it has them."""

import posixpath
import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain
from pathlib import Path, PurePosixPath

from ..io.image_files import is_box_file, is_image
from ..runtime.console import say
from ..runtime.errors import LatError, some
from ..store.tables import SPLITS, AnswerRules, Row, Tables, separate_left_out
from .answer_sets import settle_sets
from .base import DatasetSettings
from .counts import mark_by_wording
from .formats import howmanyqa
from .formats.captions import read_captions
from .formats.genome import extra_questions, read_genome
from .formats.vqa import read_vqa
from .image_finder import ImageFinder

# The split is a word of the file's name, as in train_questions.json or v2_mscoco_val2014_annotations.json.
VQA_FILE = r"(?:^|.*[^a-z]){split}(?:id|idation)?(?!-dev)(?![a-z]).*{kind}\.json"
KARPATHY = r"dataset_coco\.json"
COCO_CAPTIONS = r"captions[^a-z]{split}[0-9]*\.json"


@dataclass(frozen=True)
class Layout:
    images: list[str]
    vqa: dict[str, tuple[Path, Path | None]]  # split: questions, annotations
    counting_ids: Path | None
    karpathy: Path | None
    coco_captions: dict[str, Path]  # by split; empty if Karpathy's file gives the splits
    genome: tuple[Path, Path] | None  # questions, image data

    def tables(self) -> set[Path | None]:
        pairs = [*self.vqa.values(), self.genome or ()]
        return {self.counting_ids, self.karpathy, *self.coco_captions.values(), *chain.from_iterable(pairs)}


class Settings(DatasetSettings):
    vqa_only: bool = False
    genome: bool = False
    captions: bool = True
    answer_sets: bool | None = None  # whether `vase, lamp` is the same answer as `lamp, vase`

    def locate(self, files: Iterable[str]) -> Layout:
        """Finds the files by name, at any depth and in any letter case."""
        files = list(files)
        others = [name for name in files if not is_image(name)]

        def one(pattern: str) -> Path | None:
            found = [name for name in others if re.fullmatch(pattern, PurePosixPath(name).name.lower())]
            if len(found) > 1:
                raise LatError(f"{self.path} has several files for one purpose: {some(found)}. Keep one of them there.")
            return Path(self.path, found[0]) if found else None

        karpathy = one(KARPATHY) if self.captions else None
        splits = SPLITS if self.captions and not karpathy else ()
        coco = {split: path for split in splits if (path := one(COCO_CAPTIONS.format(split=split)))}
        found = {
            split: [one(VQA_FILE.format(split=split, kind=k)) for k in ("questions", "annotations")] for split in SPLITS
        }
        asks, vqa = any(map(any, found.values())) or not (karpathy or coco), {}
        for split, (questions, annotations) in found.items():
            if questions and (annotations or split == "test"):
                vqa[split] = questions, annotations
            elif questions or annotations or (asks and split != "test"):
                kind = "annotations" if questions else "questions"
                raise LatError(f"{self.path} needs a VQA file for {split}, named like {split}_{kind}.json.")
        genome = None
        if self.genome:
            if not ((pairs := one(r".*question_answers\.json")) and (facts := one(r".*image_data\.json"))):
                raise LatError(f"With `genome: true`, {self.path} needs question_answers.json and image_data.json.")
            genome = pairs, facts
        counting_ids = one(r"question_ids\.json") or one(r"howmany-qa\.zip")
        return Layout(list(filter(is_image, files)), vqa, counting_ids, karpathy, coco, genome)

    def read(self, files: dict[str, str], out: Path) -> Tables:
        layout = self.locate(files)
        self._say_what_is_read(layout, files)
        questions = [row for split, paths in layout.vqa.items() for row in read_vqa(*paths, split)]
        captions = read_captions(layout.karpathy) if layout.karpathy else []
        captions += [row for split, path in layout.coco_captions.items() for row in read_captions(path, split)]
        extra = extra_questions(read_genome(*layout.genome), questions) if layout.genome else []
        extra, left_out = separate_left_out(extra)
        captions, empty_captions = separate_left_out(captions)
        left_out += empty_captions
        if layout.counting_ids:
            howmanyqa.mark_listed(questions + extra, self._counting_splits(layout.counting_ids), layout.counting_ids)
        elif questions:
            say('There is no HowMany-QA id file, so the counting questions are those that ask "how many".')
            mark_by_wording(questions)
        notes: list[str] = []
        rules = AnswerRules(sets=settle_sets(questions, self.answer_sets, notes))
        questions += extra

        if not layout.images:
            say("There are no images, so this data set works only with imported features.")
            for row in (*questions, *captions):
                row["image"] = str(row["image_id"])
            return Tables(Path(self.path), {}, questions, captions, left_out=left_out, notes=notes, answer_rules=rules)
        top = posixpath.commonpath([posixpath.dirname(name) for name in layout.images])
        images = {name.removeprefix(f"{top}/"): files[name] for name in layout.images}
        self._name_images([*questions, *captions], images)
        boxes = {str(Path(self.path, name)): each for name, each in files.items() if is_box_file(name)}
        return Tables(
            Path(self.path, top), images, questions, captions, boxes, left_out=left_out, notes=notes, answer_rules=rules
        )

    def _say_what_is_read(self, layout: Layout, files: Iterable[str]) -> None:
        used = layout.tables()
        others = [name for name in files if not is_image(name) and not is_box_file(name)]
        say(f"Read as their names say: {some([name for name in others if Path(self.path, name) in used], 20)}.")
        if unused := [name for name in others if Path(self.path, name) not in used]:
            say(f"Not read: {some(unused, 20)}. `source: pipeline/datasets/sheet_folder.py` reads other tables.")

    def _counting_splits(self, path: Path) -> dict[tuple[str, int], str]:
        splits = howmanyqa.read_splits(path)
        kept = {key: split for key, split in splits.items() if key[0] == "vqa"}
        if len(kept) < len(splits) and not (self.vqa_only or self.genome):
            raise LatError(
                f"{path} lists {len(splits) - len(kept):,} Visual Genome questions. Add `genome: true` to the data "
                "set's entry in params.yaml to read them, or `vqa_only: true` to train on the VQA questions alone."
            )
        return kept if self.vqa_only else splits

    def _name_images(self, rows: list[Row], images: dict[str, str]) -> None:
        """An id is the number that ends a file's name, as in COCO_val2014_000000000042.jpg, or else the name."""
        finder = ImageFinder(Path(self.path), images)
        found = {
            key: finder.distinct(finder.with_number(key)) if isinstance(key, int) else finder.matches(key)
            for key in dict.fromkeys(row["image_id"] for row in rows)
        }
        if absent := [key for key, names in found.items() if not names]:
            raise LatError(f"{self.path} has no image whose name ends in these {len(absent):,} ids: {some(absent)}.")
        for key, names in found.items():
            if len(names) > 1:
                raise LatError(f"Different images in {self.path} have the id {key}: {some(names)}.")
        for row in rows:
            row["image"] = found[row["image_id"]][0]


def has_official_names(files: list[str]) -> bool:
    """Whether a folder is one for this reader: with VQA's pair of train files, or else with COCO's captions."""
    names = [PurePosixPath(name).name.lower() for name in files if not is_image(name)]

    def has(pattern: str) -> bool:
        return any(re.fullmatch(pattern, name) for name in names)

    if all(has(VQA_FILE.format(split="train", kind=kind)) for kind in ("questions", "annotations")):
        return True
    # Karpathy's archive has COCO's file beside Flickr's, so the images tell which is meant.
    if has(r"dataset_flickr.*\.json") and any(is_image(name) and "coco" not in name.lower() for name in files):
        return False
    has_captions = has(KARPATHY) or has(COCO_CAPTIONS.format(split="train"))
    return has_captions and not has(r"(questions|captions)\.(csv|tsv|jsonl)")
