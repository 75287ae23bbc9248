"""The use cases, which both command lines call."""
