"""The C side: the twins, the null driver, and their build."""
