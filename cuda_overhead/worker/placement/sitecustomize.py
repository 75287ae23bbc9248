"""Make this process import cuda-python from one build, and report what it really imports.

Python runs this file at its start, since its folder is on PYTHONPATH. A worker calls `place`
itself. Any Python that a user's command starts runs it, old ones too. So it has plain syntax, and
it imports only what every interpreter has already loaded: an import could be what is being timed.
measure/origins.py reads the reports.
"""

import marshal
import os
import site
import sys
import time

PLACEMENT, WITNESS = "_CUDA_OVERHEAD_PLACEMENT", "_CUDA_OVERHEAD_WITNESS"
REPORTS, ANSWERS, HOST = "reports", "answers", "host"
"""The files in a witness's folder: what processes say, their placements, and the host's pid."""
PACKAGES = {"bindings": "cuda-bindings", "core": "cuda-core", "pathfinder": "cuda-pathfinder"}
"""By their names within `cuda`."""
_REDIRECTOR = "_cuda_bindings_redirector"
"""One release imports the bindings through this module, from a .pth file."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from typing import Any, TypedDict

    class Placement(TypedDict):
        build: "str | None"
        """The folder of the packages. None leaves those that are installed."""
        fallbacks: "list[str]"
        """Folders to search last."""
        libraries: "dict[str, list[str]]"
        """By a module of the bindings, such as nvrtc: the files to load when it is imported."""

else:
    Placement = dict


def place(placement: "Placement") -> None:
    """Put the build before any copy that is installed, whatever happens to sys.path later."""
    _Finder(None).start(placement)


def folder_of(module: str) -> str:
    """Return the folder of an imported package. Core points its __path__ at a folder inside it."""
    tail = f"/{module.replace('.', '/')}/"
    above, found, rest = f"{next(iter(sys.modules[module].__path__))}/".rpartition(tail)
    return os.path.realpath(above + found or rest)


class _Finder:
    """The first of sys.meta_path. It finds only `cuda`, and watches what is imported below that."""

    def __init__(self, witness: "str | None") -> None:
        self._witness = witness
        self._placement: Placement | None = None
        self._reported: set[str] = set()

    def start(self, placement: "Placement | None") -> None:
        """With no placement, the host is asked for one when `cuda` is first imported."""
        self._report("started")
        if not placement or placement["build"]:
            self._forget_earlier_imports()
        sys.meta_path.insert(0, self)
        if placement:
            self._settle(placement)
            if placement["build"]:
                site.addsitedir(placement["build"])
        for name in list(sys.modules):  # a .pth file may have imported the installed packages
            self._note(name)

    def find_spec(self, name: str, path: "Any" = None, _: object = None) -> "ModuleSpec | None":
        if name == "cuda":
            return self._find_the_top()
        if name.startswith("cuda.") and self._placement:
            if name.count(".") == 1 and self._placement["build"]:
                path[:] = self._folders()  # as a namespace package follows sys.path
            self._note(name)
            self._load_libraries(name, self._placement["libraries"])
        return None

    def _find_the_top(self) -> "ModuleSpec | None":
        """One release has a cuda/__init__.py, which would hide every other folder of `cuda`."""
        build = (self._placement or self._settle(self._ask()))["build"]
        if not build:
            return None
        path_finder = sys.modules["_frozen_importlib_external"].PathFinder
        spec: ModuleSpec = path_finder.find_spec("cuda", [build])
        spec.submodule_search_locations = self._folders()
        return spec

    def _folders(self) -> "list[str]":
        assert self._placement
        roots = dict.fromkeys([self._placement["build"], *sys.path])
        return list(filter(os.path.isdir, (os.path.abspath(f"{r or '.'}/cuda") for r in roots)))

    def _settle(self, placement: "Placement") -> "Placement":
        self._placement = placement
        if placement["build"]:
            sys.path.insert(0, placement["build"])  # for the packages' metadata
        sys.path += [folder for folder in placement["fallbacks"] if folder not in sys.path]
        return placement

    def _forget_earlier_imports(self) -> None:
        """Drop what a .pth file has imported. A compiled module cannot be taken back."""
        names = [name for name in sys.modules if name.partition(".")[0] in ("cuda", _REDIRECTOR)]
        for name in names:
            if str(getattr(sys.modules[name], "__file__", "")).endswith(".so"):
                self._note(name)
        for name in names:
            del sys.modules[name]
        self._reported.clear()

    def _note(self, name: str) -> None:
        """Report a package once a module inside it is wanted. A mere search for it is no import."""
        top, package, *inner = f"{name}.".split(".")
        if top == "cuda" and any(inner) and package in PACKAGES and package not in self._reported:
            self._reported.add(package)
            self._report("imported", PACKAGES[package], folder_of(f"cuda.{package}"))

    def _load_libraries(self, name: str, libraries: "dict[str, list[str]]") -> None:
        """A copy that the program has loaded already stays the only one."""
        files = libraries.pop(name.rpartition(".")[2].replace("cy", "", 1), None)
        if files:
            import ctypes

            try:
                ctypes.CDLL(os.path.basename(files[-1]), os.RTLD_NOLOAD)
            except OSError:
                for file in files:
                    ctypes.CDLL(file)

    def _ask(self) -> "Placement":
        """Wait while the host makes a build for this Python."""
        self._report("asks", sys.executable)
        while _identity() not in _answers(self._witness):
            os.kill(int(_read(f"{self._witness}/{HOST}")), 0)  # it raises if the host has gone
            time.sleep(0.01)
        placement = _answers(self._witness)[_identity()]
        if not placement:
            raise ImportError(f"cuda-overhead cannot give {sys.executable} the side's packages")
        return placement

    def _report(self, *words: str) -> None:
        if self._witness and os.path.isdir(self._witness):  # a daemon can outlive the command
            with open(f"{self._witness}/{REPORTS}", "ab", buffering=0) as file:
                file.write(f"{(_identity(), *words)!a}\n".encode())


def _identity() -> str:
    """Return the same text as system.interpreter gives this Python."""
    return f"{sys.version} in {os.path.realpath(sys.prefix)}"


def _answers(witness: "str | None") -> "dict[str, Placement | None]":
    answers: dict[str, Placement | None] = marshal.loads(_read(f"{witness}/{ANSWERS}"))
    return answers


def _read(path: str) -> bytes:
    with open(path, "rb") as file:
        return file.read()


def _start_as_the_environment_says() -> None:
    given, witness = os.environ.get(PLACEMENT), os.environ.get(WITNESS)
    if given:
        _Finder(witness).start(marshal.loads(bytes.fromhex(given)))
    elif witness and os.path.isdir(witness):
        _Finder(witness).start(_answers(witness).get(_identity()))


def _run_the_hidden_sitecustomize() -> None:
    """Run the user's or the system's own sitecustomize.py, which this file hides."""
    here, own = os.path.dirname(__file__), sys.modules.pop(__name__)
    sys.path[:] = [folder for folder in sys.path if folder != here]
    try:
        __import__(__name__)
    except ImportError as error:
        if error.name != __name__:
            raise
    finally:
        sys.modules.setdefault(__name__, own)


if __name__ == "sitecustomize":
    _start_as_the_environment_says()
    _run_the_hidden_sitecustomize()
