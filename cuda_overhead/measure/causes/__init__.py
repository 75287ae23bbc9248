"""Take what `why` and `profile` need from a build or a running program.

In: one build or two with some series, or any command. Out: counts by function and line
(profiler.py), what one call does and logs of imports (observations.py), and samples of the stack.
stack_sampler.py gathers those, and frame_names.py names them.
"""
