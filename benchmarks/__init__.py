"""The operations: one module per family, one class per operation. See docs/adding.md."""
