"""Print the result of `compare`.

In: a `ComparisonReport`. Out: the verdict, the rows, and the changed code that nothing measures.
"""
