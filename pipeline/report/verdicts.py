"""Saying in words whether a model beats its baselines."""

from ..evaluation.comparison import LEAST_IMAGES, Row


def beats_baselines(model: Row) -> bool:
    """Whether it is clearly better than every baseline, in every main score."""
    return {outcome for baseline in model.baselines for outcome in model.against(baseline).values()} == {"better"}


def verdict(model: Row) -> str:
    if not model.baselines:
        return f"{model.name} has no baselines, because its task is not a kind of counting, VQA or captioning."
    if max(score.images for score in model.scores.values()) < LEAST_IMAGES:
        return f"{model.name} is scored on under {LEAST_IMAGES} images: too few to tell if it beats a baseline."
    if len(model.baselines) == 2 and beats_baselines(model):
        return f"{model.name} beats both baselines."
    return f"{model.name} " + "; it ".join(_against(model, baseline) for baseline in model.baselines) + "."


def _against(model: Row, baseline: Row) -> str:
    other, outcomes = f"the {baseline.name.replace(' ', '-')} baseline", model.against(baseline)
    better, worse, unclear = (
        " and ".join(name for name in outcomes if outcomes[name] == wanted) for wanted in ("better", "worse", "unclear")
    )
    if better and worse:
        return f"beats {other} on {better}, but is worse on {worse}"
    if better:
        return f"beats {other} on {better}, but not clearly on {unclear}" if unclear else f"beats {other}"
    if worse:
        return f"is worse than {other}" + (f" on {worse}, and does not clearly beat it on {unclear}" if unclear else "")
    differences = model.minus(baseline)
    is_ahead = any(each.mean > 0 if model.main_scores[name] else each.mean < 0 for name, each in differences.items())
    return f"does not clearly beat {other}" if is_ahead else f"does not beat {other}"
