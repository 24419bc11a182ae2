"""The network architectures that we write ourselves, and what makes them fast."""
