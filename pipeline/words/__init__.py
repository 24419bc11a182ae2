"""Word vectors for labels and questions, in one space."""
