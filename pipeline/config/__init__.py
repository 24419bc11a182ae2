"""params.yaml and its schemas, loading a `source`, cache keys, and creating and upgrading a project."""
