"""Making pretrained networks faster to run, without changing what they compute."""
