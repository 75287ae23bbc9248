"""The values that the other layers pass to each other. Nothing here reads or writes.

The modules at this level serve every topic: a series' name, the stored record, and where it is
from.
"""
