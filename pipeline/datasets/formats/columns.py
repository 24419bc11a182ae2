"""Finding a table's columns by their usual names."""

import re
from collections.abc import Iterable, Mapping
from typing import Literal

Role = Literal[
    "image", "question", "answer", "caption", "split", "question_id", "image_id", "answer_type", "question_type"
]

# The first name that a table has is taken. Names are compared without letter case, spaces or punctuation.
IMAGE_IDS = ("imageid", "cocoid", "imgid", "photoid")
USUAL_NAMES = {
    "image": (
        *("image", "images", "imagepath", "imgpath", "imagefilename", "imagefile", "imagename", "imgname", "filename"),
        *("file", "img", "photo", "picture", "filepath", "path", *IMAGE_IDS),
    ),
    "question": ("question", "questions", "questiontext", "query"),
    "answer": ("answers", "answer", "directanswers", "answertext", "multiplechoiceanswer", "groundtruth", "label"),
    "caption": ("caption", "captions", "captionstr", "sentences", "sentence", "comment", "text", "description"),
    "split": ("split", "splits"),
    "question_id": ("questionid", "qid", "questionindex"),
    "row_id": ("id",),  # it may number the annotators' rows, and not the questions
    "image_id": IMAGE_IDS,
    "answer_type": ("answertype",),
    "question_type": ("questiontype", "contenttype"),
}
NUMBERED = ("answer", "caption")  # these may have a column for each annotator: answer1, answer2, ...


def plain_name(name: str) -> str:
    return re.sub(r"[\W_]", "", name.lower())


def find_columns(heading: Iterable[str], chosen: Mapping[Role, str]) -> dict[str, list[str]]:
    """The headings for each role that the table has. `chosen` comes before the usual names."""
    headings: dict[str, list[str]] = {}
    for name in heading:
        headings.setdefault(plain_name(name), []).append(name)
    own_names: dict[str, str] = {role: plain_name(name) for role, name in chosen.items()}

    found = {}
    for role, usual_names in USUAL_NAMES.items():
        # A heading that was chosen for one role serves no other, but an image's name may also be its id.
        names = [name for name in usual_names if name not in own_names.values() or role == "image_id"]
        if role in own_names:
            names.insert(0, own_names[role])
        numbered = [name for name in headings if role in NUMBERED and re.fullmatch(f"{role}[0-9]+", name)]
        if present := [name for name in names if name in headings]:
            found[role] = headings[present[0]]
        elif numbered:
            found[role] = [headings[name][0] for name in numbered]
    return found


def kind_of(columns: Mapping[str, list[str]]) -> Literal["questions", "captions"] | None:
    """What a table with these roles holds. Beside an answer or a question id, a `text` column is no caption."""
    if "image" not in columns:
        return None
    if "question" in columns:
        return "questions"
    is_answered = any(plain_name(name) != "label" for name in columns.get("answer", []))
    if "caption" in columns and not (is_answered or "question_id" in columns):
        return "captions"
    return None
