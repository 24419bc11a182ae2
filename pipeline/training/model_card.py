"""The README.md of a checkpoint, in the form that the Hugging Face Hub shows as a model card."""

import json
from typing import Any

from ..tasks.base import BaseTask

CARD = """\
---
library_name: lat
pipeline_tag: {pipeline_tag}
---

# {title} with `{source}`

A checkpoint of LAT, a pipeline for vision-language research. In place of `CHECKPOINT`, give this folder or its name
on the Hugging Face Hub.

```python
import lat

model = lat.load("CHECKPOINT"{store})
print(model.{call}.answer)
```

## Training

{facts}

## Limits

{limits}

## Settings

The detector and the word vectors are not in this folder. LAT fetches them, and their own licences apply.

```yaml
{settings}
```
"""


def model_card(config: dict[str, Any], task: BaseTask) -> str:
    """`config` is the checkpoint's config.json."""
    question = "How many cups are there?" if task.rows_from == "counting" else "What is on the table?"
    entries = {
        "model": config["model"],
        "features": config["regions"]["settings"],
        "words": config["words"]["settings"],
    }
    lines = []
    for section, values in entries.items():
        lines += [f"{section}:", *(f"  {name}: {json.dumps(value)}" for name, value in values.items())]
    return CARD.format(
        pipeline_tag="visual-question-answering" if task.has_question else "image-to-text",
        title=task.title or config["model"]["task"],
        source=config["model"]["source"],
        store=', store="STORE"' if "imported_from" in config["regions"] else "",
        call=f'ask("photo.jpg", "{question}")' if task.has_question else 'caption("photo.jpg")',
        facts=_bullets(_facts(config["training"])),
        limits=_bullets(_limits(config, task)),
        settings="\n".join(lines),
    )


def _facts(training: dict[str, Any]) -> list[str]:
    if not training.get("examples"):
        return ["It has not been trained."]
    facts = [f"{training['examples']:,} examples, seed {training['seed']}. Epoch {training['epoch']} was kept."]
    if start := training.get("start_sha256"):
        facts.append(f"It started from a checkpoint whose weights have the SHA-256 `{start}`.")
    if scores := training.get("val"):
        listing = ", ".join(f"`{name}` {value:.2f}" for name, value in scores.items())
        facts.append(f"On val: {listing}. Val chose the epoch, so expect less on other data.")
    return facts


def _limits(config: dict[str, Any], task: BaseTask) -> list[str]:
    limits = ["To see how it does on your data, run `lat evaluate CHECKPOINT --data FOLDER`."]
    if config["training"].get("generated"):
        limits.append("It was trained on generated scenes, so its scores say nothing about photographs.")
    if task.outputs:
        kind = "answers" if task.has_question else "tokens"
        limits.append(f"It can give only the {len(task.outputs):,} {kind} in `vocabulary.json`.")
    if "imported_from" in config["regions"]:
        limits.append("It was trained on imported features, so it reads no photographs. `STORE` is their store.")
    return limits


def _bullets(lines: list[str]) -> str:
    return "\n".join(f"- {line}" for line in lines)
