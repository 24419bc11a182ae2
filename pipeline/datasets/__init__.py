"""One file per kind of data set, each giving the same tables."""
