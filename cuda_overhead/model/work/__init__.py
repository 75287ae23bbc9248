"""What the calls of a series do on one build, and how that differs between two.

`measure.work` fills these values in, and `analysis.work` compares them.
"""
