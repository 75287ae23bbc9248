"""The operations: one module per family, one class per operation. See docs/guides/operation.md."""
