"""The use cases, which both command lines call. A use case may join several topics.

The modules at this level open a workspace, make its sides ready, and look after it.
"""
