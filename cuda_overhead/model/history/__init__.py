"""The changes that a history of many builds shows, and the answer that opens an overview.

`analysis.history` makes these values. `render.history` prints them, and puts them on the site.
"""
