"""Take what `why` needs from a build.

In: one build or two, and some series. Out: profiles by function and line, what one call does, and
logs of imports.
"""
