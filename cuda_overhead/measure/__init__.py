"""Start workers on builds, ask them about series, and make records of the answers.

The modules at this level serve every topic. platform.py makes a worker's command, sessions.py asks
the worker, samples.py keeps the answers, and recorder.py makes the record.
"""
