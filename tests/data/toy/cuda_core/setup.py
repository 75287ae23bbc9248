import hashlib
from pathlib import Path

from cuda.bindings import _fast
from setuptools import setup

digest = hashlib.sha256(Path(_fast.__file__).read_bytes()).hexdigest()
Path("cuda/core/_built_against.py").write_text(f"BINDINGS = {digest!r}\n")
setup()
