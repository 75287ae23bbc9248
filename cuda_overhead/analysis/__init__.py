"""From records and counts to findings, by pure functions.

The modules at this level serve every topic: intervals, and which wheels a series runs.
"""
