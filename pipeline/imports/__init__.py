"""From feature files that people already hold to a region store."""
