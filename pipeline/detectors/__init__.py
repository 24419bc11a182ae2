"""One file per kind of detector, each giving the same regions."""
