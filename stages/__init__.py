"""One thin command per DAG stage, and the `lat` command."""
