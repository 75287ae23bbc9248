"""`cuda-overhead report`: stored results."""

from argparse import Namespace

from cuda_overhead import machine
from cuda_overhead.asv_plugin.session import Session
from cuda_overhead.errors import FINE, CannotMeasure
from cuda_overhead.render import report_data, report_table, terminal
from cuda_overhead.store import current
from cuda_overhead.store.records import COMMIT_CHARACTERS


def main(args: Namespace) -> int:
    session = Session.open(args.config)
    name = _machine_name(session, args.machine)
    commit = session.repo.get_hash_from_name(args.revision)
    chosen = _stored(session, name, commit, args.revision, args.python)
    if args.since:
        earlier = _stored(session, name, session.repo.get_hash_from_name(args.since), args.since)
    else:
        measured = {path.name[:COMMIT_CHARACTERS] for path in session.store.paths(name)}
        ancestors = session.repo.get_hashes_from_range(commit)[1:]
        nearest = next((a for a in ancestors if a[:COMMIT_CHARACTERS] in measured), None)
        earlier = _choose(session, name, nearest) if nearest else {}
    if args.bench:
        wanted = session.catalogue.covering(session.catalogue.select(args.bench))
        chosen = {operation: entry for operation, entry in chosen.items() if operation in wanted}
        if not chosen:
            raise CannotMeasure(f"No stored result of {args.revision} matches -b.")
    data = report_data.build(chosen, session.catalogue.versions, earlier)
    (terminal.print_json if args.format == "json" else report_table.print_report)(data)
    return FINE


def _machine_name(session: Session, given: str | None) -> str:
    if given is None:
        return machine.identify(session.gpu).name
    stored = session.store.machines()
    return f"{given}-null" if given not in stored and f"{given}-null" in stored else given


def _choose(
    session: Session, name: str, commit: str, python: str | None = None
) -> dict[str, current.Chosen]:
    """Of the environment measured last, because times from two Pythons do not compare."""
    records = [
        r for r in session.store.load(name, commit) if python in (None, r.environment.python)
    ]
    if not records:
        return {}
    newest = max(records, key=lambda record: (bool(record.packages), record.started_at))
    same = [record for record in records if record.environment.name == newest.environment.name]
    return current.choose(same, session.catalogue.versions)


def _stored(
    session: Session, name: str, commit: str, revision: str, python: str | None = None
) -> dict[str, current.Chosen]:
    if chosen := _choose(session, name, commit, python):
        return chosen
    others = sorted({path.parent.name for path in session.store.paths(None, commit)} - {name})
    hint = f" Or pass --machine {' or '.join(others)}." if others else ""
    with_python = f" with Python {python}" if python else ""
    raise CannotMeasure(
        f"No results for {revision} on {name}{with_python}. Measure it: `asv run "
        f"'{revision}^!'`.{hint}"
    )
