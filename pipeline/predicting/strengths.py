"""How strongly to draw attention."""


def strengths(weights: list[float]) -> list[float]:
    """Scales weights to 0 to 1 for drawing. Attention is divided by its maximum, and gates stay as they are."""
    scale = max(weights, default=0) if abs(sum(weights) - 1) < 0.01 else max([1, *weights])
    return [weight / scale for weight in weights]
