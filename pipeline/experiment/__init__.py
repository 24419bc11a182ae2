"""The selected experiment as a whole: checking it before any long work, and telling DVC what has changed."""
