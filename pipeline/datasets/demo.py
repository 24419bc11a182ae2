"""The demo: generated scenes with questions and captions, which need no download."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from random import Random
from typing import Any

from pydantic import Field

from ..io.files import read_yaml, write_json
from ..io.hashing import hash_file, hash_files
from ..store.tables import Row, Tables
from .base import DatasetSettings
from .counts import NUMBER_WORDS
from .demo_scenes import SIZE, Scene, compose

# Assigned by position, so that asking for more scenes leaves the earlier ones in their splits.
SPLIT_CYCLE = ("train", "train", "train", "train", "val", "test")
ANNOTATORS = 10  # VQA accuracy expects ten answers


class Settings(DatasetSettings):
    scenes: int = Field(264, ge=len(SPLIT_CYCLE))
    seed: int = 0

    def read(self, files: dict[str, str], out: Path) -> Tables:
        script, folder = read_yaml(Path(self.path)), out / "images"
        folder.mkdir(parents=True, exist_ok=True)
        names = [f"scene_{number:05}.jpg" for number in range(self.scenes)]
        questions: list[Row] = []
        captions: list[Row] = []
        kinds = list(script["cast"])
        coco: dict[str, list[Row]] = {"images": [], "annotations": []}
        coco["categories"] = [{"id": index, "name": kind} for index, kind in enumerate(kinds)]
        for number, name in enumerate(names):
            random = Random(f"{self.seed}/{number}")
            scene, split = compose(script, random), SPLIT_CYCLE[number % len(SPLIT_CYCLE)]
            scene.image.save(folder / name, quality=92)
            coco["images"].append({"id": number, "file_name": name, "width": SIZE[0], "height": SIZE[1]})
            for member, box in zip(scene.members, scene.boxes, strict=True):
                coco["annotations"].append({"image_id": number, "category_id": kinds.index(member), "bbox": box})
            for row in _questions(scene, script, random):
                row |= {"source": "demo", "question_id": len(questions), "image": name, "split": split}
                row |= {"answers": [row["answer"]] * ANNOTATORS, "count_split": split if "count" in row else None}
                questions.append(row)
            key = {"image": name, "image_id": number, "split": split}
            captions += [key | {"caption": text} for text in _captions(scene, script, random)]
        write_json(boxes := out / "instances.json", coco)
        return Tables(
            folder, hash_files(folder, names), questions, captions, {str(boxes): hash_file(boxes)}, generated=True
        )


def _questions(scene: Scene, script: dict[str, Any], random: Random) -> Iterator[Row]:
    counts = Counter(scene.members)

    def ask(kind: str, member: str, answer: str, answer_type: str) -> Row:
        singular, plural = random.choice(script["cast"][member]["names"])
        text = random.choice(script["wording"][kind]).format(plural=plural, a_singular=_indefinite(singular))
        return {"question": text, "answer": answer, "answer_type": answer_type, "question_type": kind}

    other = random.choice(list(script["cast"]))
    absent = [member for member in script["cast"] if member not in counts]
    for member in [*counts, *random.sample(absent, min(1, len(absent)))]:
        yield ask("count", member, str(counts[member]), "number") | {"count": counts[member]}
    yield ask("present", other, "yes" if other in counts else "no", "yes/no")
    yield ask("colour", other, scene.colour, "other")
    (commonest, most), *rest = counts.most_common()
    if all(count < most for _, count in rest):
        yield ask("commonest", commonest, commonest, "other")


def _captions(scene: Scene, script: dict[str, Any], random: Random) -> Iterator[str]:
    for template in script["wording"]["caption"]:
        phrases = []
        for member, count in Counter(scene.members).most_common():
            singular, plural = random.choice(script["cast"][member]["names"][:2])
            phrases.append(_indefinite(singular) if count == 1 else f"{NUMBER_WORDS.split()[count]} {plural}")
        things = " and ".join(filter(None, [", ".join(phrases[:-1]), phrases[-1]]))
        yield template.format(things=things, colour=scene.colour).capitalize()


def _indefinite(noun: str) -> str:
    return f"{'an' if noun[0] in 'aeiou' else 'a'} {noun}"
