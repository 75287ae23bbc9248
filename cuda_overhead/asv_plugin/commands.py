"""Our handler in front of each asv command. `run` and `continuous` have modules of their own."""

import functools
import math
import os
import re
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from asv import util
from asv.commands import Command
from asv.commands.compare import _is_result_better as _stock_is_better
from asv.commands.compare import unroll_result as _stock_unroll
from asv.commands.preview import create_httpd
from asv.config import _get_config_path
from asv.console import log

from cuda_overhead.analysis.compare import verdict
from cuda_overhead.app import config
from cuda_overhead.app.compare import compare
from cuda_overhead.app.history import find, publish
from cuda_overhead.app.workspace import Workspace
from cuda_overhead.asv_plugin import continuous, discovery, environments, options, result_files, run
from cuda_overhead.asv_plugin.adapter import Adapter
from cuda_overhead.asv_plugin.replacements import Replaced
from cuda_overhead.asv_plugin.repository import SubjectRepo
from cuda_overhead.measure import machine
from cuda_overhead.measure.causes import cprofile
from cuda_overhead.model.suite.catalogue import check_patterns
from cuda_overhead.render import heading, terminal
from cuda_overhead.store import removal
from cuda_overhead.system import git, urls
from cuda_overhead.system.errors import FINE, CannotMeasure, exit_status

Stock = Callable[[], int | None]
"""Runs asv's own command, with the arguments as they then are."""
Handler = Callable[[Workspace, Any, Stock], int | None]


def install() -> None:
    Replaced.WRITE_JSON.by(result_files.write_json)
    Replaced.UNROLL.by(_unskipped)
    for command in util.iter_subclasses(Command):
        if handler := _HANDLERS.get(command.__name__):
            Replaced.COMMAND.by(_guarded(handler, command.run_from_conf_args), subclass=command)


def _unskipped(*arguments: Any) -> Iterator[Any]:
    """Leave a side's skips out of asv's table. A row that the other side has still reads n/a."""
    return (row for row in _stock_unroll(*arguments) if row[1] is None or not math.isnan(row[1]))


def _guarded(handler: Handler, stock: Any) -> Any:
    def start(conf: Any, args: Any) -> int:
        def connect(workspace: Workspace) -> Adapter:
            adapter = Adapter(workspace, conf)
            Replaced.DISCOVER.by(lambda *_: list(adapter.discovered.entries.values()))
            return adapter

        try:
            workspace = Workspace(config.load(Path(args.config or _get_config_path())), connect)
            return handler(workspace, args, lambda: stock(conf, args)) or FINE
        except (util.UserError, util.ProcessError) as error:
            raise CannotMeasure(urls.hidden(str(error))) from None
        finally:
            log.flush()

    return staticmethod(lambda conf, args: exit_status(lambda: start(conf, args)))


def _find(workspace: Workspace, args: Any, _stock: Stock) -> None:
    def logged(write: Callable[[str], None], text: str) -> None:
        write(text)
        log.flush()  # asv leaves its line open, and a build may print next

    selection = workspace.measurable(workspace.catalogue.only(args.bench))
    if not (commits := workspace.revisions.in_range(args.range)):
        raise CannotMeasure(f"{args.range} holds no commits. Write the range as GOOD..BAD.")
    chosen, name = options.from_arguments(workspace, args), SubjectRepo().get_decorated_hash
    factor = verdict.VALUE_FACTOR if selection.tracked else 1.0
    how = compare.Request(selection, chosen, factor, stores=not args.skip_save)
    tell, warn = (functools.partial(logged, write) for write in (log.info, log.warning))
    with workspace.postponing_store_errors(), workspace.measuring(args.machine):
        recorder = workspace.recorder(workspace.asv.environments(args.env_spec)[0])
        find.Search(workspace, recorder, how, args.invert, name, tell, warn).run(commits)


def _profile(workspace: Workspace, args: Any, stock: Stock) -> None:
    def run_benchmarks(benchmarks: Any, env: Any, **_: Any) -> Any:
        selection = workspace.catalogue.only(discovery.selected(benchmarks)[0])
        recorder = workspace.recorder(environments.described(env))
        command = recorder.command(None if recorder.installed else env.commit)
        found = cprofile.profile(command, selection, workspace.timeout_s)
        return SimpleNamespace(get_profile=lambda _name: found)

    Replaced.PROFILE.by(run_benchmarks)
    args.force = True  # no profile is stored
    with workspace.measuring():
        stock()


def _show(workspace: Workspace, args: Any, stock: Stock) -> int | None:
    check_patterns(args.bench)
    workspace.asv.refresh()
    return stock()


def _compare(workspace: Workspace, args: Any, stock: Stock) -> None:
    workspace.asv.refresh()
    stored = workspace.store.machines()
    if args.machine is None and len(stored) > 1:
        own = machine.identify(workspace.gpu).name
        args.machine = own if own in stored else None
    _leave_controls_unmarked(workspace)
    stock()
    if (args.machine or stored[0]).endswith("-null"):
        heading.print_null_label(terminal)


class _Control(float):
    """A time of a series that no commit can change."""


def _leave_controls_unmarked(workspace: Workspace) -> None:
    """Have asv's table show a control's times, but never as a regression or an improvement."""
    controls = {
        name
        for name, (series, _) in workspace.catalogue.names.items()
        if not workspace.can_change(series)
    }

    def unroll(*arguments: Any) -> Iterator[Any]:
        for name, value, *rest in _unskipped(*arguments):
            is_control = name in controls and value is not None
            yield name, _Control(value) if is_control else value, *rest

    def is_better(a: float, *arguments: Any, **options: Any) -> bool:
        return not isinstance(a, _Control) and _stock_is_better(a, *arguments, **options)

    Replaced.UNROLL.by(unroll)
    Replaced.IS_BETTER.by(is_better)


def _publish(workspace: Workspace, _args: Any, stock: Stock) -> None:
    def write_site(conf: Any, range_spec: str | None = None, pull: bool = True) -> None:
        publish.publish(workspace, site := Path(conf.html_dir).expanduser().resolve(), range_spec)
        log.flush()
        print(f"Published to {site}. Open index.html there, or run `asv preview`.")

    Replaced.PUBLISH.by(write_site)
    stock()


def _gh_pages(workspace: Workspace, args: Any, stock: Stock) -> None:
    """Publish with the workspace's git identity, which asv's new repo would otherwise lack."""
    for role in ("AUTHOR", "COMMITTER"):
        known = git.ask(workspace.folders.root, "var", f"GIT_{role}_IDENT")
        name, email = re.findall(r"(.*) <(.*)>", known)[0] if known else ("cuda-overhead", "")
        os.environ.update({f"GIT_{role}_NAME": name, f"GIT_{role}_EMAIL": email})
    _publish(workspace, args, stock)


def _preview(_workspace: Workspace, _args: Any, stock: Stock) -> None:
    def server(handler: Any, port: int) -> Any:
        return create_httpd(functools.partial(handler, directory=Path.cwd()), port)

    Replaced.SERVER.by(server)
    try:
        stock()
    except FileNotFoundError as error:
        folder = error.filename
        raise CannotMeasure(f"There is no site at {folder}. Run `asv publish` first.") from None


def _check(workspace: Workspace, _args: Any, _stock: Stock) -> None:
    if (found := workspace.catalogue).broken:
        raise CannotMeasure(f"These cannot be loaded: {', '.join(found.broken)}.")
    print(f"{len(found.operations)} operations, {len(found.names)} series. No problems found.")


def _setup(workspace: Workspace, args: Any, _stock: Stock) -> None:
    with workspace.locked():
        for env in workspace.asv.environments(args.env_spec):
            env.create()


def _rm(workspace: Workspace, args: Any, _stock: Stock) -> None:
    with workspace.locked():
        if not (removals := removal.plan(workspace.store, args.patterns)):
            print("No stored result matches. Nothing was removed.")
            return
        count = sum(entry.series for entry in removals)
        paths = (entry.path.relative_to(workspace.folders.root) for entry in removals)
        print(f"This removes {count} series from {len(removals)} records:", *paths, sep="\n  ")
        if not args.y:
            print("Remove them? [y/N] ", end="", flush=True)
            if sys.stdin is None or sys.stdin.readline().strip().lower() not in ("y", "yes"):
                print("Nothing was removed.")
                return
        for entry in removals:
            entry.carry_out(workspace.store)
        workspace.asv.refresh()


def _machine(workspace: Workspace, _args: Any, _stock: Stock) -> None:
    print("This machine needs no questions and no file. `--machine NAME` renames it for a run.")
    for key, value in result_files.machine_fields(machine.identify(workspace.gpu)).items():
        print(f"{key}: {value}")


def _update(workspace: Workspace, _args: Any, _stock: Stock) -> None:
    workspace.asv.refresh()
    print("asv's result files are up to date with the records.")


_HANDLERS: dict[str, Handler] = {
    "Run": run.command,
    "Continuous": continuous.command,
    "Find": _find,
    "Profile": _profile,
    "Show": _show,
    "Compare": _compare,
    "Publish": _publish,
    "GithubPages": _gh_pages,
    "Preview": _preview,
    "Check": _check,
    "Setup": _setup,
    "Rm": _rm,
    "Machine": _machine,
    "Update": _update,
}
