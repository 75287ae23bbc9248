"""A backfill as Slurm jobs: CPU jobs build into the shared cache, then exclusive jobs measure."""

import dataclasses
import os
import shutil
import signal
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import submitit
from submitit.core.utils import FailedJobError, pickle_load

from cuda_overhead.app.history.backfill import share
from cuda_overhead.app.history.backfill.plan import Shard
from cuda_overhead.app.history.backfill.share import BackfillTask
from cuda_overhead.app.workspace import Workspace
from cuda_overhead.subject.checkout.compiling import JOB_MEMORY_MB
from cuda_overhead.system import processes
from cuda_overhead.system.errors import UNMEASURED, CannotMeasure, exit_status, warn

ATTEMPTS = 3
MOST_BUILD_CORES = 16
POLL_S = 1.0
SLOWEST_POLL_S = 30.0

Stage = Callable[[Workspace, BackfillTask], int]
Reopen = Callable[[], Workspace]
"""Opens the same workspace inside a job."""


@dataclass(frozen=True)
class Cluster:
    jobs: int
    build_options: Mapping[str, str]
    measure_options: Mapping[str, str]
    """Both as sbatch names them."""


def run(workspace: Workspace, reopen: Reopen, task: BackfillTask, cluster: Cluster) -> int:
    if not shutil.which("sbatch"):
        raise CannotMeasure("--slurm needs sbatch. Run it on a login node, or leave --slurm out.")
    workspace.catalogue.select(task.patterns)
    count = min(cluster.jobs, len(task.commits))
    tasks = [dataclasses.replace(task, shard=Shard(n, count)) for n in range(1, count + 1)]
    nodes = _ask("sinfo", "--format=%c %m %G")
    fewest_cores, least_memory_mb = (
        min(int(line.split()[column].rstrip("+")) for line in nodes.splitlines())
        for column in (0, 1)
    )
    build = build_options(fewest_cores, least_memory_mb, cluster.build_options)
    measure: dict[str, str | bool] = {"exclusive": True, "cpus-per-task": str(min(fewest_cores, 4))}
    driver = os.environ.get("CUDA_OVERHEAD_DRIVER", "").strip().lower()
    if driver == "gpu" or (driver != "null" and "gpu" in nodes):
        measure["gres"], os.environ["CUDA_OVERHEAD_DRIVER"] = "gpu:1", "gpu"
    folder = workspace.folders.generated / "slurm"
    _Stage("build", share.build, reopen, folder, build).run(tasks)
    measure |= cluster.measure_options
    status = _Stage("measure", share.measure, reopen, folder, measure).run(tasks)
    workspace.asv.refresh()
    return status


def _ask(program: str, *options: str) -> str:
    """Return what sinfo or squeue lists of every partition, the hidden ones too.

    The user's variables, such as SQUEUE_PARTITION, would filter the list, so they are left out.
    """
    env = {k: value for k, value in os.environ.items() if not k.startswith(("SQUEUE_", "SINFO_"))}
    command = [program, "--all", "--noheader", *options]
    return processes.output(command, f"Slurm does not answer {program}", env=env)


def build_options(cores: int, memory_mb: int, given: Mapping[str, str]) -> dict[str, str]:
    """A core and its memory for each compiler, as many as the smallest node has room for."""
    compilers = memory_mb // JOB_MEMORY_MB  # 0 where Slurm was not told the nodes' memory
    options = {"cpus-per-task": str(min(cores, compilers or cores, MOST_BUILD_CORES))}
    if compilers and not any(name.startswith("mem") for name in given):
        options["mem-per-cpu"] = f"{JOB_MEMORY_MB}M"
    return options | dict(given)


def _job(work: Stage, reopen: Reopen, task: BackfillTask) -> int:
    # submitit ignores it, so a cancelled job would go on, and record its dead workers as failures.
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    return exit_status(lambda: work(reopen(), task))


class _Stage:
    def __init__(
        self, name: str, work: Stage, reopen: Reopen, folder: Path, options: Mapping[str, object]
    ) -> None:
        self._name, self._work, self._reopen = name, work, reopen
        self._executor = submitit.SlurmExecutor(folder, max_num_timeout=0)
        self._executor.update_parameters(
            job_name=f"cuda-overhead-{name}",
            time=12 * 60,
            stderr_to_stdout=True,
            use_srun=False,  # in Slurm 22.05 to 23.02 it gets one core, whatever the job has
            additional_parameters=dict(options),
        )
        self._running: dict[Any, tuple[BackfillTask, int]] = {}

    def run(self, tasks: list[BackfillTask]) -> int:
        statuses, start_s = [], time.monotonic()
        try:
            for task in tasks:
                self._submit(task, 1)
            while self._running:
                time.sleep(min(POLL_S + (time.monotonic() - start_s) / 60, SLOWEST_POLL_S))
                statuses += [s for job in self._ended() if (s := self._collect(job)) is not None]
        finally:
            for job in self._running:
                job.cancel(check=False)
        return max(statuses)

    def _submit(self, task: BackfillTask, attempt: int) -> None:
        try:
            job = self._executor.submit(_job, self._work, self._reopen, task)
        except FailedJobError as error:
            raise CannotMeasure(f"Slurm refused the {self._name} job: {error}") from None
        self._running[job] = task, attempt
        print(f"Job {job.job_id}: {self._name} {task.shard.number}/{task.shard.count}", flush=True)

    def _ended(self) -> list[Any]:
        """The jobs that have left the queue. A cluster may keep no accounts to ask."""
        try:
            queued = _ask("squeue", "--format=%i", f"--user={os.getuid()}").split()
        except CannotMeasure as error:
            warn(f"{error}")
            return []
        return [job for job in self._running if job.job_id not in queued]

    def _collect(self, job: Any) -> int | None:
        """The job's status, or None if it was lost and runs again."""
        task, attempt = self._running.pop(job)
        log = os.path.relpath(job.paths.stdout)
        try:
            outcome, status = pickle_load(job.paths.result_pickle)
        except (OSError, EOFError):
            outcome, status = "lost", None
        if outcome == "success":
            last = (job.stdout() or "").splitlines()
            said = [line for line in last if not line.startswith(("submitit ", "srun:"))][-1:]
            print(f"Job {job.job_id} ended with status {status}.", *said, "Log:", log, flush=True)
            return int(status)
        if attempt == ATTEMPTS:
            warn(f"Job {job.job_id} was lost too, and given up. Run the backfill again. Log: {log}")
            return UNMEASURED
        warn(f"Job {job.job_id} was lost, and is submitted again. Log: {log}")
        self._submit(task, attempt + 1)
        return None
