"""What we rely on in asv beyond its public names. Its version is pinned for these.

`Replaced` has each name that we replace, and PRIVATE_NAMES each private one that we call, read or
override. tests/test_layout.py holds both lists to the code.
"""

import enum
import pkgutil
from typing import Any

PRIVATE_NAMES = {
    "To find the config as asv does": ["asv.config._get_config_path"],
    "To discover and run ordinary benchmarks": [
        "asv_runner.discovery._get_benchmark",
        "asv_runner.benchmarks._base.Benchmark._params",
        "asv_runner.run._run",
        "asv_runner.setup_cache._setup_cache",
    ],
    "To give asv the subject's repo, which it must neither clone nor pull": [
        "asv.plugins.git.Git._default_branch",
        "asv.plugins.git.Git._git",
        "asv.plugins.git.Git._path",
        "asv.plugins.git.Git._pulled",
        "asv.plugins.git.Git._run_git",
    ],
    "To make an environment without the project in it": [
        "asv.environment.Environment._is_setup",
        "asv.environment.Environment._path",
        "asv.plugins.virtualenv.Virtualenv._executable",
        "asv.plugins.virtualenv.Virtualenv._python",
        "asv.plugins.virtualenv.Virtualenv._requirements",
        "asv.plugins.virtualenv.Virtualenv._setup",
    ],
    "To write asv's files from our records, with our steps and our feed": [
        "asv.graph.Graph._steps",
        "asv.graph.GraphSet._groups",
        "asv.plugins.regressions.Regressions._save_feed",
        "asv.results.Results._filename",
    ],
}


class Replaced(enum.Enum):
    LOAD_CONFIG = "asv.config.Config.load"
    """To name the place of a mistake."""
    COMMAND = "asv.commands.Command.run_from_conf_args"
    """In each subclass, to put our handler in front of it."""
    WRITE_JSON = "asv.util.write_json"
    """It truncates a file before it writes."""
    DISCOVER = "asv.benchmarks.Benchmarks._disc_benchmarks"
    """It builds the project first."""
    ENVIRONMENT_CLASS = "asv.environment.get_environment_class_by_name"
    """Its environments need a network, and have the project installed."""
    FIND_PYTHON = "asv.plugins.virtualenv.Virtualenv._find_python"
    """It does not tell 3.14 from 3.14t, nor say how to get one that is missing."""
    MATRIX_ENTRY = "asv.environment._parse_matrix_entries"
    """Every kind of environment is named after the variables that change what a call costs."""
    ENVIRONMENT_NAME = "asv.environment.get_env_name"
    """It would hold any URL of the matrix, and with that its token."""
    GRAPH_PATH = "asv.graph.Graph.get_file_path"
    """A long name gives a path that cannot be written, and two names can give the same one."""
    LOAD_MACHINE = "asv.machine.Machine.load"
    SAVE_MACHINE = "asv.machine.Machine.save"
    """They ask questions, and keep a file in HOME."""
    RUN = "asv.commands.run.run_benchmarks"
    PROFILE = "asv.commands.asv_profiling.run_benchmarks"
    """Our workers measure instead."""
    RESULTS = "asv.commands.run.Results"
    """Its files come only from our records."""
    MEASURED_COMMITS = "asv.commands.run.get_existing_hashes"
    """NEW means new to this machine, whatever others have measured."""
    IS_BETTER = "asv.commands.compare._is_result_better"
    """The paired verdict decides, and a control is no regression."""
    UNROLL = "asv.commands.compare.unroll_result"
    """A series that neither side has would fill a row with n/a."""
    LOAD_BENCHMARKS = "asv.commands.compare.Benchmarks.load"
    """The paired table has a row for each combination of parameters."""
    PUBLISH = "asv.commands.publish.Publish.run"
    """We write the dashboard. `asv gh-pages` calls it too."""
    SERVER = "asv.commands.preview.create_httpd"
    """It serves the working directory, which is gone once a publish has replaced it."""

    def by(self, ours: Any, *, subclass: type | None = None) -> None:
        owner, _, name = self.value.rpartition(".")
        setattr(subclass or pkgutil.resolve_name(owner), name, ours)
