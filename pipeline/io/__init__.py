"""Files, downloads, archives, the Hugging Face Hub, checkpoints of other projects, and images."""
