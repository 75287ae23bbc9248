import os
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

FOLDER = Path("cuda/bindings")

for template in FOLDER.glob("*.in"):
    template.with_suffix("").write_text(template.read_text().replace("@", ""))
modules = [
    Extension(
        f"cuda.bindings.{source.stem}",
        [str(source)],
        include_dirs=["include"],
        extra_compile_args=["-O0", *["-DFLAG=1"] * (source.stem == "native")],
    )
    for source in sorted(FOLDER.glob("*.pyx"))
]
if not (os.environ.get("CUDA_PYTHON_PARSER_CACHING") and Path("cache_driver").exists()):
    print("parsing the headers")
    Path("cache_driver").touch()

setup(
    ext_modules=cythonize(modules, compiler_directives={"cdivision": False}),
    options={"build_ext": {"parallel": 8}},
)
