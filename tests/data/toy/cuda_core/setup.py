import hashlib
import importlib.metadata
import os
from pathlib import Path

from cuda.bindings import _fast
from setuptools import setup

major, minor, micro = map(int, importlib.metadata.version("cuda-bindings").split(".")[:3])
if os.environ.get("CUDA_CORE_BUILD_MAJOR") != str(major):
    raise SystemExit("core would be built for another major than the bindings'")

digest = hashlib.sha256(Path(_fast.__file__).read_bytes()).hexdigest()
Path("cuda/core/_built_against.py").write_text(f"BINDINGS = {digest!r}\n")
setup()
