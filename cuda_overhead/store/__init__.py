"""Run records: their format, and reading and writing them."""
