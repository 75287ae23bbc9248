"""The packages, functions, lines and imports to which `why` and `profile` put a cost down.

`analysis.causes` makes these values, and `render.causes` prints them. A record stores those of
explanation.py, so a new field there needs a default.
"""
