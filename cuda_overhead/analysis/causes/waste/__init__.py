"""Rank the places at which a build spends instructions, over all of its series.

places.py divides one series' profile among places, kinds.py tells what each piece is, and
ranking.py adds the series up.
"""
