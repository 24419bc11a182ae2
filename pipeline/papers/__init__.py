"""The papers' tables: their description, their DAG, and drawing them."""
