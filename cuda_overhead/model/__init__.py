"""The values that the other packages pass to each other. Nothing here reads or writes."""
