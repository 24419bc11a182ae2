"""How strongly to draw attention."""


def strengths(weights: list[float]) -> list[float]:
    """From 0 to 1, for drawing. Weights that sum to one are scaled up by the largest; gates are left as they are."""
    scale = max(weights, default=0) if abs(sum(weights) - 1) < 0.01 else max([1, *weights])
    return [weight / scale for weight in weights]
