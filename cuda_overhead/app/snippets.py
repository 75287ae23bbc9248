"""Write the user's statement as a family of a suite, for `timeit` to run or to save."""

import math
import os
import shutil
import site
import sys
from dataclasses import dataclass
from pathlib import Path

from cuda_overhead.app import init
from cuda_overhead.measure.trying import Trial
from cuda_overhead.model.series import Series
from cuda_overhead.system import CannotMeasure, digest
from cuda_overhead.worker.snippet import SET_UP_FILE, STATEMENT_FILE

PACKAGE = "_cuda_overhead_timeit"
"""The name of the suite, which must hide no package of the user's."""
SERIES = Series("timeit.Statement", "python")
BATCH_NS, MOST_CALLS = 1e6, 4096
SLOW_NS = 5e6
"""A call that takes longer is timed in one batch for each process, and is not counted."""


@dataclass(frozen=True)
class Code:
    setup: str
    statement: str

    def check(self) -> None:
        for text, file in ((self.setup, SET_UP_FILE), (self.statement, STATEMENT_FILE)):
            try:
                compile(text, file, "exec")
            except (SyntaxError, ValueError) as error:
                line = (getattr(error, "text", None) or "").strip()
                raise CannotMeasure(f"That is not Python: {error}\n  {line}".strip()) from None


def batching(trials: list[Trial]) -> dict[str, object]:
    """Return the attributes that suit the slowest side, with the GPU's work that it queues.

    The calls are a power of four. So they rarely differ between runs, and a count can be reused.
    """
    ns = max(1.0, *(trial.done_ns for trial in trials))
    calls = min(MOST_CALLS, 4 ** max(0, round(math.log(BATCH_NS / ns, 4))))
    slow = {"batches": 1, "uncounted": f"a call takes over {SLOW_NS / 1e6:g} ms"}
    return {"calls": calls} | (slow if ns > SLOW_NS else {})


def surroundings(typed_in: Path) -> dict[str, object]:
    """Return the attributes that give a worker the user's folder and packages."""
    given = filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep))
    folders = [str(typed_in / folder) for folder in ("", *given)]
    own = (
        [site.getusersitepackages()] if site.ENABLE_USER_SITE and site.USER_SITE in sys.path else []
    )
    return {"folder": str(typed_in), "import_path": (*folders, *own)}


def variables() -> dict[str, object]:
    """Return an attribute that changes with any variable, since a statement may read it any way."""
    every = sorted(each for each in os.environ.items() if each[0] not in ("_", "OLDPWD"))
    return {"variables": digest(every)}


def write_suite(folder: Path, code: Code, attributes: dict[str, object]) -> None:
    folder.mkdir(exist_ok=True)
    for name in ("__init__.py", "reference.py"):
        shutil.copyfile(init.TEMPLATE / "benchmarks" / name, folder / name)
    shutil.rmtree(folder / "__pycache__", ignore_errors=True)  # it tells files apart by the second
    (folder / f"{SERIES.family}.py").write_text(family(code, SERIES.layer, attributes), "utf-8")


def family(code: Code, layer: str, attributes: dict[str, object]) -> str:
    texts = {"setup_text": _literal(code.setup), "text": _literal(code.statement)}
    values = texts | {name: repr(value) for name, value in attributes.items()}
    lines = [f"{name} = {value}" for name, value in values.items()]
    body = "".join(f"    {line}\n" for line in [*lines, f"time_{layer} = Snippet.run"])
    return (
        '"""A statement from `cuda-overhead timeit`."""\n\n'
        f"from cuda_overhead.suite import Snippet\n\n\nclass Statement(Snippet):\n{body}"
    )


def _literal(text: str) -> str:
    """Return a string literal that shows each line of the text on a line of its own."""
    lines = text.splitlines(keepends=True)
    if len(lines) <= 1:
        return repr(text)
    return "(\n" + "".join(f"        {line!r}\n" for line in lines) + "    )"
