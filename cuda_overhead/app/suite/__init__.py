"""Keep the generated families up with an API.

In: a build. Out: the names that it has and the suite lacks, and the result of `coverage`.
"""
