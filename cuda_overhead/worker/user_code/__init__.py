"""Try a user's statement before it is timed.

In: its `Runner`. Out: roughly what a call takes, what memory it keeps, and what it imports.
"""
