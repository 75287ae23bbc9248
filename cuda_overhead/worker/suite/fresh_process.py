"""Operations that can happen only once in a process, such as an import."""

import inspect
import json
import os
import subprocess
import sys
from collections.abc import Mapping
from typing import ClassVar, NamedTuple

from cuda_overhead.worker import loading, placement, speed
from cuda_overhead.worker.suite.operation import Operation

# The clock runs inside the child, so starting and ending the interpreter are not counted. Adding
# the build is counted, because one release imports the bindings from a .pth file.
_CHILD = """\
import sys, time
{queued}
_placing = {{"__name__": "placing"}}
with open({script!r}, "rb") as _file: exec(_file.read(), _placing)
{prepare}
{watch.before}
modules, queued, start = len(sys.modules), queued_ns(), time.perf_counter_ns()
{place}
{code}
print("\\n", [time.perf_counter_ns() - start, queued_ns() - queued, len(sys.modules) - modules])
{watch.after}
sys.stdout.flush()
import os; os._exit(0)
"""


class ChildWatch(NamedTuple):
    """How the child looks at itself: code to run around the timed part, and Python's options."""

    before: str = ""
    after: str = ""
    options: tuple[str, ...] = ()


class FreshProcess(Operation):
    """An operation whose bodies call `run`, which starts an interpreter with warm bytecode."""

    calls: ClassVar[int] = 1
    batches: ClassVar[int] = 1
    uncounted = "it runs in a fresh interpreter"
    exempt = "start-up is paid once, not per call"
    is_hot_loop = False
    child_watch = ChildWatch()

    def run(self, code: str, prepare: str = "") -> None:
        unplaced = os.environ | {placement.PLACEMENT: "", placement.WITNESS: ""}
        self._run_child(prepare, f"_placing['place']({loading.spec.placement!r})", code, unplaced)

    def _run_child(
        self, prepare: str, place: str, code: str, env: Mapping[str, str], given: str = ""
    ) -> None:
        """In a new interpreter that reads `given`, run `prepare`, and time `place` and `code`."""
        script = _CHILD.format(
            queued=inspect.getsource(speed.queued_ns),
            script=str(placement.SCRIPT),
            prepare=prepare,
            place=place,
            code=code,
            watch=self.child_watch,
        )
        command = [sys.executable, *self.child_watch.options, "-P", "-c", script]
        done = subprocess.run(
            command,
            input=given,
            env=env,
            capture_output=True,
            text=True,
            errors="replace",
            check=False,
        )
        self.child_said = done.stderr
        if done.returncode:
            last = done.stderr.strip().rpartition("\n")[2]
            raise RuntimeError(f"the fresh interpreter ended with status {done.returncode}: {last}")
        self.wall_ns, queued_ns, self.modules = json.loads(done.stdout.splitlines()[-1])
        self.elapsed_ns = speed.less_queued(self.wall_ns, queued_ns)
