"""The work behind the stages."""
