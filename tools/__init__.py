"""Commands for maintainers. Run them from .venv as `python -m tools.NAME`."""
