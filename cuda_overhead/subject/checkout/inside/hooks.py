"""Wrap the steps in which Cython and setuptools build one module. A .pth file calls `install`."""

import copy
import functools
import importlib
import importlib.util
import inspect
import json
import os
import threading
import time
from pathlib import Path
from typing import Any

from . import SETTINGS_VARIABLE, cython_cache, line_tables


@functools.cache  # Python may read a .pth file twice
def install() -> None:
    if SETTINGS_VARIABLE not in os.environ:
        return
    settings = json.loads(os.environ[SETTINGS_VARIABLE])
    if importlib.util.find_spec("setuptools"):
        _wrap_setuptools(settings)
    if importlib.util.find_spec("Cython"):
        _wrap_cython(settings)


def _report(settings: dict[str, Any], event: str, module: str, size: int = 0) -> None:
    with Path(settings["events"]).open("a", encoding="utf-8") as file:
        file.write(json.dumps([event, module, size, time.monotonic()]) + "\n")


def _announce(settings: dict[str, Any], event: str, extensions: list[Any]) -> None:
    for extension in extensions:
        _report(settings, event, extension.name, _size(extension))


def _size(extension: Any) -> int:
    return sum(path.stat().st_size for path in map(Path, extension.sources) if path.is_file())


def _wrap_setuptools(settings: dict[str, Any]) -> None:
    command = importlib.import_module("setuptools.command.build_ext").build_ext
    build_all, build_one = command.build_extensions, command.build_extension
    slots = threading.Semaphore(settings["jobs"])  # some commits choose their own number

    def build_extensions(self: Any) -> None:
        # Not through CFLAGS, which would replace Python's own flags, -O3 among them.
        for name in ("compiler_so", "compiler_so_cxx"):
            if words := getattr(self.compiler, name, None):
                setattr(self.compiler, name, [*settings["launcher"], *words, *settings["flags"]])
        if self.parallel:  # the order is free, and a large module must not be left to the end
            self.extensions.sort(key=_size, reverse=True)
        _announce(settings, "queued", self.extensions)
        build_all(self)

    def build_extension(self: Any, extension: Any) -> None:
        given = extension.extra_link_args
        extension.extra_link_args = [word for word in given if word not in settings["stripping"]]
        extension.extra_compile_args = [*extension.extra_compile_args, *settings["last_flags"]]
        with slots:
            _report(settings, "compiling", extension.name)
            build_one(self, extension)
            module, folder = Path(self.get_ext_fullpath(extension.name)), Path(settings["lines"])
            line_tables.move_out(module, extension.name, extension.sources, folder)
            _report(settings, "compiled", extension.name)

    command.build_extensions, command.build_extension = build_extensions, build_extension


def _wrap_cython(settings: dict[str, Any]) -> None:
    cython: Any = importlib.import_module("Cython.Build.Dependencies")
    list_all, translate_one = cython.create_extension_list, cython.cythonize_one

    def create_extension_list(*arguments: Any, **keywords: Any) -> Any:
        extensions, metadata = list_all(*arguments, **keywords)
        _announce(settings, "planned", extensions)
        return extensions, metadata

    def cythonize_one(*arguments: Any, **keywords: Any) -> None:
        task = inspect.signature(translate_one).bind(*arguments, **keywords).arguments
        task["options"] = copy.deepcopy(task["options"])  # Cython changes them for the next module
        module = task.get("full_module_name") or task["pyx_file"]
        _report(settings, "translating", module)
        reused = cython_cache.reuse_or_make(
            Path(settings["cache"]), Path(settings["work"]), task, lambda: translate_one(**task)
        )
        _report(settings, "reused" if reused else "translated", module)

    cython.create_extension_list, cython.cythonize_one = create_extension_list, cythonize_one
