"""Print what calls do.

In: the `Report` of an audit, or a comparison's rows. Out: the audit's text, and remarks on a
figure.
"""
