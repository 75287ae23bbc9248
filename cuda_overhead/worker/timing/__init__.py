"""Time batches of calls.

In: a `Runner`. Out: the time of each slice of a batch, with the probes that ran around it.
"""
