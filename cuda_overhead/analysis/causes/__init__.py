"""Put a cost, or a change in it, down to packages, functions, lines and imports.

From counts: Callgrind's profiles and the source of the builds become an `Explained` for each
series. function_costs.py makes its causes, and line_costs.py its lines. import_costs.py does the
same with logs of imports.

From samples of the stack: wall_clock.py decides which samples count, and attribution.py who spent
them. sampled_costs.py then makes an `Explained` of one call, and time_profile.py a `TimeProfile` of
a whole program, with phases.py and advice.py.
"""
