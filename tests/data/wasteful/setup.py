from setuptools import Extension, setup

setup(packages=["wasteful"], ext_modules=[Extension("wasteful.compiled", ["compiled.c"])])
