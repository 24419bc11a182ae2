"""The networks behind the detectors, and optimisations that speed up their inference."""
