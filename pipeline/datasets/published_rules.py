"""The published tables whose answers are scored or submitted otherwise than VQA's."""

import re

from ..store.tables import AnswerRules
from .formats.examples import ExampleTable

_VIZWIZ_IMAGE = re.compile(r"(^|/)VizWiz_[^/]*$")


def apply_published_rules(tables: list[ExampleTable]) -> AnswerRules:
    """Recognises VizWiz, TextVQA and GQA, and gives their rows the ids and answer types that their evaluators use."""
    rules = AnswerRules()
    for table in tables:
        if table.rows and _VIZWIZ_IMAGE.search(table.rows[0]["image_cell"]):
            rules = AnswerRules(evaluator="vizwiz", id_key="image")
            for row in table.rows:
                row["question_id"] = row["image_cell"].rpartition("/")[2]
        elif "flickr_original_url" in table.sheet.columns:
            rules = AnswerRules(evaluator="textvqa")
        elif {"imageId", "isBalanced"} <= table.sheet.columns.keys():
            rules = AnswerRules(id_key="questionId", answer_key="prediction")
            _add_gqa_types(table)
    return rules


def _add_gqa_types(table: ExampleTable) -> None:
    types = dict(zip(table.sheet.places, table.sheet.columns.get("types", []), strict=False))  # test has none
    for row in table.rows:
        if isinstance(kinds := types.get(table.places[row["row"] - 1]), dict):
            row["answer_type"] = "open" if kinds.get("structural") == "query" else "binary"
