"""The user's code, and the operation that is made of it: as values to run, or as a file to save."""

import ast
import json
import math
import os
import site
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from cuda_overhead.measure.user_code.trial_run import Trial
from cuda_overhead.model.series import Series
from cuda_overhead.system import CannotMeasure, digest, urls
from cuda_overhead.worker.suite import snippet
from cuda_overhead.worker.suite.operation import Operation
from cuda_overhead.worker.suite.snippet import SET_UP_FILE, STATEMENT_FILE, as_method

SERIES = Series("timeit.Statement", snippet.LAYER)
BATCH_NS, MOST_BATCH_CALLS = 1e6, 4096
SLOW_NS = 5e6
"""A call that takes longer is timed in one batch for each process, and is not counted."""
LOOK_UP_NS = 3000
"""Finding a module or a cached result takes less."""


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


def batching(trials: Sequence[Trial]) -> dict[str, object]:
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


def operation(code: Code, attributes: dict[str, object], *, is_fresh: bool) -> type[Operation]:
    """Return the operation that runs the code. Workers make theirs from the same values."""
    # A statement may read a variable in any way, so a stored count must go when any has changed.
    variables = sorted(each for each in os.environ.items() if each[0] not in ("_", "OLDPWD"))
    values = {"setup_text": code.setup, "text": code.statement, "is_fresh": is_fresh}
    return snippet.from_values(json.dumps(values | attributes | {"variables": digest(variables)}))


def family(code: Code, attributes: dict[str, object], *, is_fresh: bool = False) -> str:
    """Return the source of a file for a workspace's suite that has the code as its operation."""
    base, method = snippet.base_and_body(is_fresh=is_fresh)
    values = {"setup_text": _literal(code.setup), "text": _literal(code.statement)}
    values |= {name: repr(value) for name, value in attributes.items()}
    values[f"time_{snippet.LAYER}"] = f"{base.__name__}.{method}"
    body = "".join(f"    {name} = {value}\n" for name, value in values.items())
    return (
        '"""A statement from `cuda-overhead timeit`."""\n\n'
        f"from cuda_overhead.suite import {base.__name__}\n\n\n"
        f"class Statement({base.__name__}):\n{body}"
    )


def _literal(text: str) -> str:
    """Return a string literal that shows each line of the text on a line of its own."""
    lines = text.splitlines(keepends=True)
    if len(lines) <= 1:
        return repr(text)
    return "(\n" + "".join(f"        {line!r}\n" for line in lines) + "    )"
