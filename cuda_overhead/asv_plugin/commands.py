"""Put our handler in front of each asv command."""

import sys
from collections.abc import Callable
from typing import Any

from asv import util
from asv.benchmarks import Benchmarks
from asv.commands import Command
from asv.console import log

from cuda_overhead import locks, machine
from cuda_overhead.asv_plugin import continuous, find, profile, publish, run, view
from cuda_overhead.asv_plugin.catalogue import check_patterns
from cuda_overhead.asv_plugin.session import Session
from cuda_overhead.errors import FINE, CannotMeasure, exit_status
from cuda_overhead.render import terminal
from cuda_overhead.store import removal

Handler = Callable[[Session, Any, Any], int]
"""Takes the session, the arguments, and asv's own `run_from_conf_args`."""


def install() -> None:
    util.write_json = view.write_json
    for command in util.iter_subclasses(Command):
        if handler := _HANDLERS.get(command.__name__):
            command.run_from_conf_args = _guarded(handler, command.run_from_conf_args)


def _guarded(handler: Handler, stock: Any) -> Any:
    def start(conf: Any, args: Any) -> int:
        try:
            session = Session(conf)
            Benchmarks._disc_benchmarks = lambda *_: list(session.catalogue.benchmarks.values())
            return handler(session, args, stock)
        except (util.UserError, util.ProcessError) as error:
            raise CannotMeasure(str(error)) from None
        finally:
            log.flush()

    terminal.tolerate_any_encoding()
    return staticmethod(lambda conf, args: exit_status(lambda: start(conf, args)))


def _show(session: Session, args: Any, stock: Any) -> int:
    check_patterns(args.bench)
    session.view.refresh()
    return stock(session.conf, args) or FINE


def _compare(session: Session, args: Any, stock: Any) -> int:
    session.view.refresh()
    stored = session.store.machines()
    if args.machine is None and len(stored) > 1:
        own = machine.identify(session.gpu).name
        args.machine = own if own in stored else None
    stock(session.conf, args)
    if (args.machine or stored[0]).endswith("-null"):
        terminal.paragraph(terminal.NULL_LABEL, "bold yellow")
    return FINE


def _publish(session: Session, args: Any, stock: Any) -> int:
    publish.install(session)
    stock(session.conf, args)
    return FINE


def _preview(session: Session, args: Any, stock: Any) -> int:
    try:
        stock(session.conf, args)
    except FileNotFoundError as error:
        raise CannotMeasure(
            f"There is no site at {error.filename}. Run `asv publish` first."
        ) from None
    return FINE


def _check(session: Session, _args: Any, _stock: Any) -> int:
    catalogue = session.catalogue
    print(
        f"{len(catalogue.operations)} operations, {len(catalogue.benchmarks)} series. No "
        "problems found."
    )
    return FINE


def _setup(session: Session, args: Any, _stock: Any) -> int:
    with locks.held(session.workspace.measuring_lock):
        for env in session.environments(args.env_spec):
            env.create()
    return FINE


def _rm(session: Session, args: Any, _stock: Any) -> int:
    with locks.held(session.workspace.measuring_lock):
        removals = removal.plan(session.store, args.patterns)
        if not removals:
            print("No stored result matches. Nothing was removed.")
            return FINE
        print(
            f"This removes {sum(r.series for r in removals)} series from {len(removals)} records:"
        )
        for entry in removals:
            print(f"  {entry.path.relative_to(session.workspace.root)}")
        if not args.y:
            print("Remove them? [y/N] ", end="", flush=True)
            if sys.stdin is None or sys.stdin.readline().strip().lower() not in ("y", "yes"):
                print("Nothing was removed.")
                return FINE
        for entry in removals:
            entry.carry_out(session.store)
        session.view.refresh()
    return FINE


def _machine(session: Session, _args: Any, _stock: Any) -> int:
    print(
        "This machine is identified with no questions, and no file. `--machine NAME` renames "
        "it for a run."
    )
    for key, value in view.machine_fields(machine.identify(session.gpu)).items():
        print(f"{key}: {value}")
    return FINE


def _update(session: Session, _args: Any, _stock: Any) -> int:
    session.view.refresh()
    print("asv's result files are up to date with the records.")
    return FINE


_HANDLERS: dict[str, Handler] = {
    "Run": run.command,
    "Continuous": continuous.command,
    "Find": find.command,
    "Profile": profile.command,
    "Show": _show,
    "Compare": _compare,
    "Publish": _publish,
    "GithubPages": _publish,
    "Preview": _preview,
    "Check": _check,
    "Setup": _setup,
    "Rm": _rm,
    "Machine": _machine,
    "Update": _update,
}
