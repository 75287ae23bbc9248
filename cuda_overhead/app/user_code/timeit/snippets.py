"""Write the user's statement as a family of a suite, for `timeit` to run or to save."""

import ast
import math
import os
import shutil
import site
import sys
from dataclasses import dataclass
from pathlib import Path

from cuda_overhead.app import init
from cuda_overhead.measure.user_code.trial_run import Trial
from cuda_overhead.model.series import Series
from cuda_overhead.system import CannotMeasure, digest, urls
from cuda_overhead.worker.suite.snippet import SET_UP_FILE, STATEMENT_FILE, as_method

PACKAGE = "_cuda_overhead_timeit"
"""The name of the suite, which must hide no package of the user's."""
SERIES = Series("timeit.Statement", "python")
BATCH_NS, MOST_BATCH_CALLS = 1e6, 4096
SLOW_NS = 5e6
"""A call that takes longer is timed in one batch for each process, and is not counted."""
LOOK_UP_NS = 3000
"""Finding a module or a cached result takes less."""
_TEXTS = "_CUDA_OVERHEAD_STATEMENT"
"""This variable carries the user's code to the workers. That may be secret, so no file has it."""


@dataclass(frozen=True)
class Code:
    setup: str
    statement: str

    def check(self) -> None:
        try:
            compile(self.setup, SET_UP_FILE, "exec")
            compile(self.statement, STATEMENT_FILE, "exec")
            as_method(self.statement)
        except (SyntaxError, ValueError) as error:
            line = urls.hidden(getattr(error, "text", None) or "").strip()
            raise CannotMeasure(f"That is not Python: {error}\n  {line}".strip()) from None

    def export(self) -> None:
        """Give the code to every worker whose command is made from now on."""
        os.environ[f"{_TEXTS}_SETUP"], os.environ[_TEXTS] = self.setup, self.statement

    def only_imports(self) -> bool:
        body = ast.parse(self.statement).body
        return bool(body) and all(isinstance(each, ast.Import | ast.ImportFrom) for each in body)


def works_only_once(code: Code, trials: list[Trial]) -> bool:
    """Return whether, on every side, the later calls only find what the first has left.

    A launch whose first call compiles is no such statement, since its later calls launch.
    """

    def is_over_after_one(trial: Trial) -> bool:
        is_first_dear = trial.first_call_imports or trial.first_ns > SLOW_NS
        return is_first_dear and trial.done_ns < LOOK_UP_NS and set(trial.audit.names) <= {"cuInit"}

    return code.only_imports() or all(map(is_over_after_one, trials))


def batching(trials: list[Trial]) -> dict[str, object]:
    """Return the attributes that suit the slowest side, with the GPU's work that it queues.

    The calls are a power of four. So they rarely differ between runs, and a count can be reused.
    """
    ns = max(1.0, *(trial.done_ns for trial in trials))
    calls = min(MOST_BATCH_CALLS, 4 ** max(0, round(math.log(BATCH_NS / ns, 4))))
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


def write_suite(folder: Path, attributes: dict[str, object], *, is_fresh: bool) -> None:
    """The suite runs the code that `Code.export` has given."""
    # The key of a count changes with any variable, since a statement may read one in any way.
    every = sorted(each for each in os.environ.items() if each[0] not in ("_", "OLDPWD"))
    texts = f"environ['{_TEXTS}_SETUP']", f"environ['{_TEXTS}']"
    source = _source(texts, SERIES.layer, attributes | {"variables": digest(every)}, is_fresh)
    folder.mkdir(exist_ok=True)
    for name in ("__init__.py", "reference.py"):
        shutil.copyfile(init.TEMPLATE / "benchmarks" / name, folder / name)
    shutil.rmtree(folder / "__pycache__", ignore_errors=True)  # it tells files apart by the second
    (folder / f"{SERIES.family}.py").write_text(f"from os import environ\n{source}", "utf-8")


def family(code: Code, layer: str, attributes: dict[str, object], *, is_fresh: bool = False) -> str:
    return _source((_literal(code.setup), _literal(code.statement)), layer, attributes, is_fresh)


def _source(
    texts: tuple[str, str], layer: str, attributes: dict[str, object], is_fresh: bool
) -> str:
    """`texts` are expressions for the set-up and the statement."""
    base, method = ("FreshSnippet", "run_statement") if is_fresh else ("Snippet", "run")
    values = {"setup_text": texts[0], "text": texts[1]}
    values |= {name: repr(value) for name, value in attributes.items()}
    lines = [f"{name} = {value}" for name, value in values.items()]
    body = "".join(f"    {line}\n" for line in [*lines, f"time_{layer} = {base}.{method}"])
    return (
        '"""A statement from `cuda-overhead timeit`."""\n\n'
        f"from cuda_overhead.suite import {base}\n\n\nclass Statement({base}):\n{body}"
    )


def _literal(text: str) -> str:
    """Return a string literal that shows each line of the text on a line of its own."""
    lines = text.splitlines(keepends=True)
    if len(lines) <= 1:
        return repr(text)
    return "(\n" + "".join(f"        {line!r}\n" for line in lines) + "    )"
