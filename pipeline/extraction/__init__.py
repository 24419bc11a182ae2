"""From image files to a region store."""
