"""One file per task: its examples, loss, predictions and scores."""
