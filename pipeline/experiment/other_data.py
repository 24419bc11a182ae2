"""`lat evaluate`: scoring a checkpoint on a folder of data, with no project."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from ..datasets.base import check_tables
from ..evaluation import scoring
from ..predicting.inputs import build_loader
from ..predicting.predictor import Predictor
from ..runtime.console import say
from ..runtime.errors import LatError
from ..store.tables import Tables
from ..training.trained_on import count_known_images
from .own_data import folder_entry, read_folder


def score_folder(
    predictor: Predictor, data: Path, changes: dict[str, Any], whole: bool, scratch: Path, out: Path
) -> dict[str, dict[str, Any]]:
    """Writes what the `evaluate` stage does under `out`. With `whole`, every row is scored, as test."""
    tables = read_folder(folder_entry(data, changes), scratch, "lat evaluate")
    if not whole and not tables.has_splits:
        known = count_known_images(predictor.checkpoint.trained_on, tables.images.values())
        whole = not known
        if known:
            say(f"The model was trained on {known:,} of these images, so LAT's own split is used. --all scores all.")
        else:
            say("The data gives no splits, so all of it is scored, as test.")
    if whole:
        tables = _all_in_test(tables)
    else:
        for note in tables.notes:
            say(note)
    tables = _only_scored(tables, predictor, data)
    check_tables(tables)
    return scoring.evaluate(predictor.checkpoint, build_loader(predictor, tables, scratch), out)


def _all_in_test(tables: Tables) -> Tables:
    """A split is scored only if all its questions have answers, so those without are left out."""
    for row in (*tables.questions, *tables.captions, *tables.left_out):
        row["split"] = "test"
        if row.get("count_split"):
            row["count_split"] = "test"
    answered = [row for row in tables.questions if row["answers"]]
    unanswered = [row | {"left_out": "no_answer"} for row in tables.questions if not row["answers"]]
    if len({row["question_id"] for row in answered}) < len(answered):
        say("Some question ids repeat, so the predictions number the questions from 1.")
        answered = [row | {"question_id": number} for number, row in enumerate(answered, 1)]
    return replace(tables, questions=answered, left_out=[*tables.left_out, *unanswered])


def _only_scored(tables: Tables, predictor: Predictor, data: Path) -> Tables:
    """Without the rows and images that the task does not score, which then need no features."""
    task = predictor.task
    rows = tables.questions if task.has_question else tables.captions
    scored = [row for row in rows if row.get(task.split_column) in task.scored_splits]
    splits = " and ".join(task.scored_splits)
    if not any(row.get("answers") or row.get("caption") for row in scored):
        wanted = {"counting": "counting questions", "captions": "captions"}.get(task.rows_from, "answered questions")
        hint = " --all scores the rows of every split." if any(row["split"] != "test" for row in rows) else ""
        raise LatError(f"{data} has no {wanted} in {splits}, which is what this model is scored on.{hint}")
    say(f"Scoring {len(scored):,} of the {len(rows):,} {'questions' if task.has_question else 'captions'}.")

    images = {row["image"]: tables.images[row["image"]] for row in scored if row["image"] in tables.images}
    # These are kept only so that they are reported. They have no `count_split`, so they are not predicted.
    uncounted = [row for row in rows if task.rows_from == "counting" and "count_left_out" in row]
    questions, captions = (scored + uncounted, []) if task.has_question else ([], scored)
    return replace(tables, images=images, questions=questions, captions=captions)
