"""A workspace, opened for one command: with its suite, its stored results and asv."""

import contextlib
import dataclasses
import functools
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path

from cuda_overhead.app.asv import Asv, AsvEnvironment
from cuda_overhead.app.base_workspace import BaseWorkspace
from cuda_overhead.app.config import Config
from cuda_overhead.measure.recorder import Recorder
from cuda_overhead.measure.work import valgrind
from cuda_overhead.measure.work.known_loops import KnownLoops
from cuda_overhead.model.record import Environment, Record
from cuda_overhead.model.series import Series
from cuda_overhead.model.suite.catalogue import Catalogue, Selection
from cuda_overhead.store.records import Store
from cuda_overhead.system import CannotMeasure, say
from cuda_overhead.system.errors import explain
from cuda_overhead.worker.packages import OTHER_LIBRARYS_LAYER

_NOT_COUNTED_ON_A_GPU = (
    "Instructions are not counted on a GPU, except for the generated families. "
    "CUDA_OVERHEAD_DRIVER=null counts them all."
)

Opener = Callable[[Path | None], "Workspace"]
"""Takes the path of a config, or None for the nearest."""


class Workspace(BaseWorkspace):
    def __init__(self, config: Config, connect: Callable[["Workspace"], Asv]) -> None:
        super().__init__(config, config.benchmark_dir)
        self.store = Store(self.folders.records / self.subject.name)
        self.branches = self._branches()
        self.asv = connect(self)
        self.known_loops = defaultdict[str, KnownLoops](KnownLoops)
        """By environment: what this command's backfill and verdicts need not search again."""
        self._store_errors: list[OSError] | None = None

    @functools.cached_property
    def catalogue(self) -> Catalogue:
        return self.asv.discover()

    @contextlib.contextmanager
    def measuring(self, machine_name: str | None = None) -> Iterator[None]:
        """Get ready to measure, and check that results can be stored under the machine's name."""
        with super().measuring(machine_name):
            self.store.admit(self.machine)
            yield

    def recorder(self, env: AsvEnvironment | None = None) -> Recorder:
        """Return the recorder for that environment of asv's, or for the first."""
        env = env or self.asv.environments()[0]
        python = env.python
        named = Environment(env.name, python.version, env.requirements, env.variables)
        return self._recorder_for(python, named, is_existing=env.is_existing)

    def can_change(self, series: Series) -> bool:
        """Return whether a commit of the subject can change the series."""
        is_bystander = series.layer == OTHER_LIBRARYS_LAYER and not self.subject.is_library
        return not (series.is_control or is_bystander)

    def keep(self, *records: Record) -> None:
        """Store the records, or as many as come before the first that cannot be written."""
        try:
            for record in records:
                self.store.add(record)
        except OSError as error:
            if self._store_errors is None:
                raise
            self._store_errors.append(error)

    @contextlib.contextmanager
    def postponing_store_errors(self) -> Iterator[None]:
        """Put off any error of `keep` to the end, so that minutes of work still give an answer."""
        self._store_errors = errors = list[OSError]()
        try:
            yield
        finally:
            self._store_errors = None
        if errors:
            raise CannotMeasure(f"The results above were not stored. {explain(errors[0])}")

    def measurable(self, selection: Selection, *, quick: bool = False) -> Selection:
        """Return the selection without the counts that cannot be had or would slow a quick run.

        A comparison must account for every series, so it never uses this.
        """
        if quick and (selection.timed or selection.tracked):
            return dataclasses.replace(selection, counted=[])
        generated = [s for s in selection.counted if selection.suite[s.operation].generated]
        if self.gpu and generated != selection.counted:
            selection = _without_some_counts(selection, generated, _NOT_COUNTED_ON_A_GPU)
        try:
            if selection.counted:
                valgrind.find()
        except CannotMeasure as error:
            return _without_some_counts(selection, [], str(error))
        return selection

    def _branches(self) -> list[str]:
        named, present = self.config.branches, self.subject.branches
        if named == ["main"] and "main" not in present:
            return present[:1]
        if unknown := [name for name in named if not self.revisions.find(name)]:
            raise CannotMeasure(
                f'"branches" in asv.conf.json names {unknown[0]!r}, which does not exist. '
                f"There are: {', '.join(present)}."
            )
        return named


def _without_some_counts(selection: Selection, kept: list[Series], why: str) -> Selection:
    """Say why the other counts are left out. That is an error if nothing is then left."""
    selection = dataclasses.replace(selection, counted=kept)
    if not selection.names:
        raise CannotMeasure(why)
    say(why)
    return selection
