"""Make this process import its packages from one build, and report what it really imports.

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
REPORTS, ANSWERS, HOST, IN_BUILD = "reports", "answers", "host", "in-build"
"""The files in a witness's folder: what processes say, their placements, the host's pid, and the
names whose import needs a placement."""
FIXTURES = "_CUDA_OVERHEAD_FIXTURES"
"""Where this is set, pytest finds the plugin in the folder `fixtures`."""
CUDA_MODULES = {
    "cuda.bindings": "cuda-bindings",
    "cuda.core": "cuda-core",
    "cuda.pathfinder": "cuda-pathfinder",
}
"""Each with its package."""
_REDIRECTOR = "_cuda_bindings_redirector"
"""One release imports the bindings through this module, from a .pth file."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from typing import Any, TypedDict

    class Placement(TypedDict):
        build: "str | None"
        """The folder of the packages. None leaves those that are installed."""
        modules: "dict[str, str]"
        """If a library is under test: the names that it is imported by, each with its package."""
        fallbacks: "list[str]"
        """Folders to search last."""
        libraries: "dict[str, list[str]]"
        """By a module of the bindings, such as nvrtc: the files to load when it is imported."""

else:
    Placement = dict


def place(placement: "Placement") -> "set[str]":
    """Put the build before any copy that is installed, whatever happens to sys.path later.

    Return the library's packages that have been imported. The set grows with later imports.
    """
    finder = _Finder(None)
    finder.start(placement)
    return finder.imported_of_library


def folder_of(module: str) -> str:
    """Return the folder of an imported package. Core points its __path__ at a folder inside it."""
    tail = f"/{module.replace('.', '/')}/"
    above, found, rest = f"{next(iter(sys.modules[module].__path__))}/".rpartition(tail)
    return os.path.realpath(above + found or rest)


class _Finder:
    """The first of sys.meta_path. It finds `cuda` and the library, and watches their imports."""

    def __init__(self, witness: "str | None") -> None:
        self._witness = witness
        self._placement: Placement | None = None
        self._reported: set[str] = set()
        self._in_build: list[str] = []
        self._library_folders: dict[str, str] = {}
        """By the name of each of the library's modules: its path, with no suffix."""
        self._is_starting = False
        self.imported_of_library: set[str] = set()

    def start(self, placement: "Placement | None") -> None:
        """With no placement, the host is asked for one when a package of the build is imported."""
        self._report("started")
        if not placement or placement["build"]:
            self._forget_earlier_imports()
        sys.meta_path.insert(0, self)
        if placement:
            self._settle(placement)
            self._run_pth_files()
        else:
            self._in_build = marshal.loads(_read(f"{self._witness}/{IN_BUILD}"))
        for name in list(sys.modules):  # a .pth file may have imported the installed packages
            self._note(name)

    def find_spec(self, name: str, path: "Any" = None, _: object = None) -> "ModuleSpec | None":
        if name == "_pytest" and os.environ.get(FIXTURES):
            sys.path.append(os.path.join(os.path.dirname(__file__), "fixtures"))
        must_ask = not self._placement and (name == "cuda" or name in self._in_build)
        if must_ask and self._settle(self._ask())["modules"]:
            self._run_pth_files()
        if not self._placement:
            return None
        build = self._placement["build"]
        has_cuda = name.startswith("cuda") and build and os.path.isdir(f"{build}/cuda")
        if name == "cuda" and has_cuda:
            return self._find_cuda()
        if name.startswith("cuda."):
            if name.count(".") == 1 and has_cuda:
                path[:] = self._cuda_folders()  # as a namespace package follows sys.path
            self._note(name)
            self._load_libraries(name, self._placement["libraries"])
        # A mere search, as by importlib.util.find_spec, is no import.
        if self._library_folders and sys._getframe(2).f_code.co_name == "_find_and_load_unlocked":
            self._note_library(name, next(iter(path or ()), ""))
        if name in self._library_folders:
            return _find_in(os.path.dirname(self._library_folders[name]), name)
        return None

    def _find_cuda(self) -> "ModuleSpec":
        """One release has a cuda/__init__.py, which would hide every other folder of `cuda`."""
        assert self._placement
        spec = _find_in(self._placement["build"], "cuda")
        spec.submodule_search_locations = self._cuda_folders()
        return spec

    def _cuda_folders(self) -> "list[str]":
        assert self._placement
        roots = dict.fromkeys([self._placement["build"], *sys.path])
        return list(filter(os.path.isdir, (os.path.abspath(f"{r or '.'}/cuda") for r in roots)))

    def _settle(self, placement: "Placement") -> "Placement":
        self._placement, build = placement, placement["build"]
        if build:
            sys.path.insert(0, build)  # for the packages' metadata, and a library's dependencies
        sys.path += [folder for folder in placement["fallbacks"] if folder not in sys.path]
        for name in placement["modules"]:
            self._library_folders[name] = folder = f"{build}/{name.replace('.', '/')}"
            if str(getattr(sys.modules.get(name), "__file__", "")).startswith(folder):
                self._note_library(name, "")  # a worker imports NumPy for itself
        if build and placement["modules"]:
            # cuda.pathfinder looks only there for NVIDIA's libraries, compilers and headers.
            installed = site.getsitepackages
            site.getsitepackages = lambda prefixes=None: [build, *installed(prefixes)]
        return placement

    def _run_pth_files(self) -> None:
        """What they import is not the program's doing, and a finder that they add comes second."""
        assert self._placement
        if self._placement["build"]:
            self._is_starting = True
            site.addsitedir(self._placement["build"])
            self._is_starting = False
            sys.meta_path = [self, *(finder for finder in sys.meta_path if finder is not self)]

    def _note_library(self, name: str, parents_folder: str) -> None:
        """A library's files may be imported under another name, as numba_cuda's are."""
        assert self._placement
        for module, folder in () if self._is_starting else self._library_folders.items():
            package = self._placement["modules"][module]
            is_own = name == module or f"{parents_folder}/".startswith(f"{folder}/")
            if is_own and package not in self.imported_of_library:
                self.imported_of_library.add(package)
                self._report("imported", package, os.path.realpath(folder))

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
        module = ".".join(name.split(".")[:2])
        if module in CUDA_MODULES and module != name and module not in self._reported:
            self._reported.add(module)
            self._report("imported", CUDA_MODULES[module], folder_of(module))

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


def _find_in(folder: "str | None", name: str) -> "ModuleSpec":
    path_finder = sys.modules["_frozen_importlib_external"].PathFinder
    spec: ModuleSpec = path_finder.find_spec(name, [folder])
    return spec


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
