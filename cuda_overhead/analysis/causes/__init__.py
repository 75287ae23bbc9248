"""Put a cost, or a change in it, down to functions, lines and imports.

In: Callgrind's profiles, logs of imports, and the source of the builds. Out: an `Explained` for
each series. function_costs.py makes its causes, line_costs.py its lines, and import_costs.py its
imports.
"""
