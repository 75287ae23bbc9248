"""`why`.

In: one side or two, and some patterns. Out: a `Why`. inquiry.py explains by counts, which are
stored if they are of two commits. sampled_times.py explains by samples of the stack.
"""
