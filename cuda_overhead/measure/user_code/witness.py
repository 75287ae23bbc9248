"""Watch what the processes of a user's code import, and check that they ran the named side."""

import ast
import contextlib
import marshal
import os
import re
import tempfile
import threading
import time
from collections.abc import Callable, Collection, Iterable, Iterator
from pathlib import Path

from cuda_overhead.measure.origins import PackageOrigin, strays
from cuda_overhead.system import CannotMeasure, processes
from cuda_overhead.system.files import write_atomically
from cuda_overhead.worker.packages import CUDA_MODULES
from cuda_overhead.worker.placement.sitecustomize import ANSWERS, HOST, IN_BUILD, REPORTS, Placement

_HOW_IT_ARRIVES = (
    "A side reaches a new Python through PYTHONPATH and the variables _CUDA_OVERHEAD_*, so "
    "`python -I`, tox and a PYTHONPATH that is replaced keep it out."
)
_BY_FOLDER = {module.replace(".", "/"): package for module, package in CUDA_MODULES.items()}
_COMPILED_MODULE = re.compile(rf"(?m)^[^/\n]*(/.*/({'|'.join(_BY_FOLDER)}))/.*\.cpython-.*\.so$")
_SHORTEST_WAIT_S, _LONGEST_WAIT_S = 0.01, 0.1
_WAIT_BY_AGE = 0.05
"""Between two looks at a process, as a share of its age. Each look holds it up a little."""


class NotInEffect(CannotMeasure):
    """The user's code did not run the side that they named."""


def require_own(seen: Iterable[PackageOrigin], own: Collection[PackageOrigin], side: str) -> None:
    if found := strays(seen, own):
        raise NotInEffect(
            f"{side} did not take effect: a process imported {found[0]}. {_HOW_IT_ARRIVES}"
        )


def require_imported(imported: Collection[str], named: Collection[str], side: str) -> None:
    """Raise unless one of the packages that the side is about was imported."""
    if set(imported).isdisjoint(named):
        raise NotInEffect(
            f"Nothing was seen to import {' or '.join(sorted(named))}, so {side} made no "
            f"difference. To try another package's versions, pin that one, as in triton==3.6.0. "
            f"{_HOW_IT_ARRIVES}"
        )


class Witness:
    """Gathers what a process and all its descendants import.

    Each Python reports that itself, through worker/placement. One that was started without our
    variables cannot, so the compiled modules of every descendant are looked up too.
    """

    def __init__(self, folder: Path, serve: Callable[[Path], Placement] | None) -> None:
        self.folder, self._serve = folder, serve
        self.origins: set[PackageOrigin] = set()
        self.pythons: set[str] = set()
        """The identities of the Pythons that have started."""
        self.importers: set[str] = set()
        """The identities of the Pythons that have reported an import."""
        self.errors: list[Exception] = []
        """Why a Python that asked was not served."""
        self._answers: dict[str, Placement | None] = {}
        self._read_bytes = 0
        (folder / REPORTS).touch()
        (folder / HOST).write_text(str(os.getpid()))
        (folder / ANSWERS).write_bytes(marshal.dumps({}))
        (folder / IN_BUILD).write_bytes(marshal.dumps([]))

    def answer(self, identity: str, placement: Placement | None) -> None:
        """Leave the placement for one Python, or None to refuse it."""
        if placement and placement["build"] and placement["modules"]:
            names = [path.name.partition(".")[0] for path in Path(placement["build"]).iterdir()]
            write_atomically(self.folder / IN_BUILD, marshal.dumps(names), durable=False)
        self._answers[identity] = placement
        write_atomically(self.folder / ANSWERS, marshal.dumps(self._answers), durable=False)

    @contextlib.contextmanager
    def following(self, pid: int, *, with_itself: bool) -> Iterator[None]:
        """Watch the process's descendants meanwhile, and serve those that ask."""
        is_over = threading.Event()
        itself = [pid] if with_itself else []

        def follow() -> None:
            times_s: dict[int, tuple[float, float]] = {}
            while not is_over.wait(_SHORTEST_WAIT_S):
                self._read_reports()
                now_s = time.monotonic()
                for each in [*processes.descendants(pid), *itself]:
                    born_s, due_s = times_s.get(each, (now_s, now_s))
                    if due_s <= now_s:
                        self.origins.update(_mapped_by(each))
                        wait_s = min(_LONGEST_WAIT_S, _WAIT_BY_AGE * (now_s - born_s))
                        times_s[each] = born_s, now_s + wait_s

        (thread := threading.Thread(target=follow, daemon=True)).start()
        try:
            yield
        finally:
            is_over.set()
        thread.join()
        self._read_reports()

    def _read_reports(self) -> None:
        with (self.folder / REPORTS).open("rb") as file:
            file.seek(self._read_bytes)
            lines = [line for line in file if line.endswith(b"\n")]
        self._read_bytes += sum(map(len, lines))
        for line in lines:
            match ast.literal_eval(line.decode()):
                case identity, "started":
                    self.pythons.add(identity)
                case identity, "imported", package, folder:
                    self.origins.add(PackageOrigin(package, Path(folder)))
                    self.importers.add(identity)
                case identity, "asks", python if identity not in self._answers:
                    self.answer(identity, self._placement_for(Path(python)))

    def _placement_for(self, python: Path) -> Placement | None:
        assert self._serve
        try:
            return self._serve(python)
        except Exception as error:  # the process is waiting, so it must get an answer first
            self.errors.append(error)
            return None


@contextlib.contextmanager
def witnessing(serve: Callable[[Path], Placement] | None = None) -> Iterator[Witness]:
    """`serve` makes the placement for a Python that was given none."""
    with tempfile.TemporaryDirectory(prefix="cuda-overhead-", ignore_cleanup_errors=True) as folder:
        yield Witness(Path(folder), serve)


def _mapped_by(pid: int) -> set[PackageOrigin]:
    try:
        maps = os.fsdecode(Path(f"/proc/{pid}/maps").read_bytes())
    except OSError:  # it has ended, or is another user's
        return set()
    ours = "\n".join(line for line in maps.split("\n") if any(f in line for f in _BY_FOLDER))
    return {
        PackageOrigin(_BY_FOLDER[name], Path(folder))
        for folder, name in _COMPILED_MODULE.findall(ours)
    }
