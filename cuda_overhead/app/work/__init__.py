"""`audit`.

In: a revision and some patterns. Out: a `Report` of each layer's driver calls.
"""
