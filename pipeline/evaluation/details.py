"""What the HTML report shows of one model: its scores by group, and some of its answers with their attention."""

import zlib
from collections import defaultdict
from dataclasses import asdict
from typing import Any

import numpy as np
from torch import nn

from ..metrics.scores import from_mean
from ..store.image_regions import CELL, Regions
from ..store.regions import RegionStore
from ..training.loader import Loader, Split
from .main_scores import usual_score
from .prediction import explain

GALLERY_SIZE = 36


def describe(
    model: nn.Module, loader: Loader, split: Split, predictions: list[Any], values: dict[str, np.ndarray]
) -> dict[str, Any]:
    task, examples = loader.task, split.examples
    questions = examples["question"].to_pylist() if task.has_question else [None] * len(split)
    images = examples["image"].to_pylist()
    # Picked by a hash of their content, so that all models of a task show the same examples.
    picked = np.argsort(
        [zlib.crc32(f"{image} {text}".encode()) for image, text in zip(images, questions, strict=True)], stable=True
    )
    picked = picked[:GALLERY_SIZE]
    regions = [loader.regions.at(row) for row in split.image_rows[picked]]
    asked, answers = ([each[index] for index in picked] for each in (questions, predictions))
    shown = explain(model, task, loader.batch(split, picked), asked, answers, regions, loader.regions.classes)
    score_name = usual_score(values)
    gallery = []
    for index, prediction, found, truths in zip(
        picked, shown, regions, task.truths(examples.take(picked)), strict=True
    ):
        score = float(values[score_name][index]) if score_name else None
        facts = {"image": images[index], "truths": truths, "score": score, "cells": _cells(found, loader.regions)}
        gallery.append(asdict(prediction) | facts)
    overall = {name: each for name, each in values.items() if not np.isnan(each).any()}
    groups = {name: _by_group(labels, overall) for name, labels in task.groups(examples).items()}
    return {
        "groups": {name: each for name, each in groups.items() if len(each) > 1},
        "score_name": score_name,
        "gallery": gallery,
    }


def _cells(regions: Regions, store: RegionStore) -> list[int]:
    """The indices of the regions that are fixed parts of the image, and not things that were found in it."""
    kinds = store.provenance.get("class_kinds")
    if not kinds or regions.labels is None:
        return []
    return [index for index, label in enumerate(regions.labels) if kinds[label] == CELL]


def _by_group(labels: list[Any], values: dict[str, np.ndarray]) -> dict[str, dict[str, float]]:
    rows = defaultdict(list)
    for row, label in enumerate(labels):
        if label is not None:
            rows[label].append(row)
    return {
        str(label): {"examples": len(rows[label])}
        | {name: from_mean(name, each[rows[label]].mean()) for name, each in values.items()}
        for label in sorted(rows)
    }
