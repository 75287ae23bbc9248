from setuptools import Extension, setup

setup(ext_modules=[Extension("mylib._grid", ["csrc/grid.c"])])
