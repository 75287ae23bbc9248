"""`asv publish`: asv's pages, built beside the old site and swapped in when complete."""

import copy
import html
import json
from pathlib import Path
from typing import Any

from asv.commands.publish import Publish
from asv.console import log
from asv.graph import GraphSet, make_summary_graph

from cuda_overhead import site
from cuda_overhead.asv_plugin.repository import SubjectRepo
from cuda_overhead.asv_plugin.session import Session

_stock_run, _stock_results = Publish.run, Publish.iter_results
_stock_tags = SubjectRepo.get_tags


def install(session: Session) -> None:
    """On Publish.run, because `asv gh-pages` calls that too."""

    def run(conf: Any, range_spec: str | None = None, pull: bool = True) -> None:
        target = Path(conf.html_dir).expanduser().resolve()
        site.check_replaceable(target, session.workspace)
        session.view.refresh()
        with session.view.lock(), site.replacing(target, session.workspace) as new:
            _stock_run(_prepare(session, conf, new), range_spec, pull)
            _defuse(new / "index.json")
        log.flush()
        print(f"Published to {target}. View it with `asv preview`.")

    Publish.run = run


def _prepare(session: Session, given: Any, folder: Path) -> Any:
    conf = copy.copy(given)
    conf.html_dir, conf.project = str(folder), html.escape(given.project)
    commits = {name: set(session.repo.get_branch_commits(name)) for name in conf.branches}
    # A result on a branch that the config does not name is drawn on that branch alone.
    unplaced = {result.commit_hash for result in _stock_results(conf, session.repo)}.difference(
        *commits.values()
    )
    for branch in session.subject.branches:
        if unplaced and unplaced & (members := set(session.repo.get_branch_commits(branch))):
            commits[branch], unplaced = members, unplaced - members
    histories = {name: session.repo.get_branch_commits(name) for name in commits}
    conf.branches, drawn = list(commits), set().union(*commits.values())
    if unplaced:
        log.warning(f"{len(unplaced)} measured commits are on no branch, and are not drawn.")

    def results(*arguments: Any) -> Any:
        for result in _stock_results(*arguments):
            if result.commit_hash in drawn:
                result.params.update({key: _inert(value) for key, value in result.params.items()})
                yield result

    Publish.iter_results = staticmethod(results)
    tags = {
        _inert(tag): commit for tag, commit in _stock_tags(session.repo).items() if commit in drawn
    }
    adapter: Any = SubjectRepo
    adapter.get_tags = lambda _self: dict(tags)
    adapter.get_branch_commits = lambda _self, name: histories[name]
    adapter.get_branch_name = lambda _self, name=None: _inert(name or conf.branches[0])
    GraphSet.get_summary_graphs = _summary_graphs
    return conf


def _defuse(path: Path) -> None:
    index = json.loads(path.read_text("utf-8"))
    for benchmark in index["benchmarks"].values():
        benchmark["code"] = html.escape(benchmark["code"])
    for fields in index["machines"].values():
        fields.update({key: _inert(v) for key, v in fields.items() if isinstance(v, str)})
    path.write_text(json.dumps(index), "utf-8")


def _inert(text: str) -> str:
    """asv's pages treat names and fields as HTML in some places, and as text in others."""
    return text.translate(str.maketrans("<>\"'", "‹›”’"))


def _summary_graphs(graphs: Any, dots: Any = None) -> Any:
    """asv averages all machines into a thumbnail. Null results stay out of one that has a GPU's."""
    for group in graphs._groups.values():
        on_gpu = [graph for graph in group if not graph.params["machine"].endswith("-null")]
        yield make_summary_graph(on_gpu or group)
