"""`cuda-overhead report`: stored results."""

from argparse import Namespace

from cuda_overhead import budget, machine
from cuda_overhead.asv_plugin.session import MAJOR_VARIABLE, Session
from cuda_overhead.errors import FINE, WORSE, CannotMeasure
from cuda_overhead.render import budget as render_budget
from cuda_overhead.render import formats, pyperf, report_data, report_table, terminal
from cuda_overhead.render.report_data import Data
from cuda_overhead.store import current
from cuda_overhead.store.record import Record
from cuda_overhead.store.records import COMMIT_CHARACTERS


def main(args: Namespace) -> int:
    budget_ns = None if args.budget is None else budget.parse_ns(args.budget)
    if args.accept and budget_ns is None:
        raise CannotMeasure("--accept lists exceptions to a budget. Add one: --budget 1us.")
    allowances = budget.read_allowances(args.accept) if args.accept else []
    session = Session.open(args.config)
    name, versions = _machine_name(session, args.machine), session.catalogue.versions
    records = _stored(session, name, args.revision, args.python)
    data = report_data.build(records, versions, _earlier(session, name, records[0], args.since))
    if (commit := session.repo.get_hash_from_name(args.revision)) != data["commit"]:
        data.update(commit=commit, revision=None, inherited_from=data["commit"])
    if args.bench:
        wanted = session.catalogue.select_times(args.bench).operations
        data["operations"] = [entry for entry in data["operations"] if entry["name"] in wanted]
        if not data["operations"]:
            raise CannotMeasure(f"No stored result of {args.revision} matches -b.")
    if budget_ns is not None:
        data["budget"] = render_budget.judge(data, budget_ns, allowances)
    if args.format == "pyperf":
        results = {key: entry.result for key, entry in current.choose(records, versions).items()}
        terminal.print_json(pyperf.build(data, results, args.layer))
    else:
        formats.emit(
            args.format,
            data,
            render_budget.print_budget if budget_ns else report_table.print_report,
        )
    return _budget_status(data) if budget_ns else FINE


def _budget_status(data: Data) -> int:
    if any("failed" in layer for o in data["operations"] for layer in o["layers"].values()):
        raise CannotMeasure("Some series failed, so the budget is not checked in full.")
    if not data["budget"]["series"]:
        raise CannotMeasure("No series has a time beside C's, so the budget is not checked.")
    return WORSE if data["budget"]["violations"] else FINE


def _machine_name(session: Session, given: str | None) -> str:
    if given is None:
        return machine.identify(session.gpu).name
    stored = session.store.machines()
    return f"{given}-null" if given not in stored and f"{given}-null" in stored else given


def _earlier(session: Session, name: str, record: Record, since: str | None) -> list[Record]:
    if since:
        return _stored(session, name, since)
    measured = {path.name[:COMMIT_CHARACTERS] for path in session.store.paths(name)}
    ancestors = session.repo.get_hashes_from_range(record.commit or "")[1:]
    nearest = next((a for a in ancestors if a[:COMMIT_CHARACTERS] in measured), None)
    return _load(session, name, nearest) if nearest else []


def _load(
    session: Session, name: str, commit: str, python: str | None = None, *, follow: bool = True
) -> list[Record]:
    """Of the environment measured last, because times from two Pythons do not compare."""
    records = [
        r for r in session.store.load(name, commit) if python in (None, r.environment.python)
    ]
    if not records:
        return []
    if len({r.environment.variables.get(MAJOR_VARIABLE) for r in records}) > 1:
        wanted = session.line().get(MAJOR_VARIABLE)
        records = [r for r in records if r.environment.variables.get(MAJOR_VARIABLE) == wanted]
    newest = max(records, key=lambda r: (bool(r.packages), not r.inherited_from, r.started_at))
    same = [
        r for r in records if r.environment.name == newest.environment.name and not r.inherited_from
    ]
    if newest.inherited_from and follow:
        return _load(session, name, newest.inherited_from, newest.environment.python, follow=False)
    return same


def _stored(session: Session, name: str, revision: str, python: str | None = None) -> list[Record]:
    commit = session.repo.get_hash_from_name(revision)
    if records := _load(session, name, commit, python):
        return records
    others = sorted({path.parent.name for path in session.store.paths(None, commit)} - {name})
    hint = f" Or pass --machine {' or '.join(others)}." if others else ""
    with_python = f" with Python {python}" if python else ""
    raise CannotMeasure(
        f"No results for {revision} on {name}{with_python}. Measure it: `asv run "
        f"'{revision}^!'`.{hint}"
    )
