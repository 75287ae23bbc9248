"""Find what the user could change, where the samples show both the waste and its size."""

import ast
import functools
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from cuda_overhead.analysis.causes import attribution
from cuda_overhead.analysis.causes.attribution import Spent
from cuda_overhead.analysis.causes.users_source import UsersSource
from cuda_overhead.model.causes.stacks import OWN_CODE, WAITING, StackFrame, Weight
from cuda_overhead.model.causes.time_profile import Advice, AdviceKind

LEAST_SHARE = 0.02
"""Of the steady part. A smaller saving is not worth a sentence."""
LEAST_GIL_SHARE = 0.2
_LEAST_SAMPLES = 10
_LEAST_TELLING_SAMPLES = 3
"""Of those that show what an expression does."""
_MOST_CHARACTERS = 50
_DESCRIPTION = re.compile(r"[A-Z]\w*(Config|Options)")
_SCALAR = re.compile(r"(u?int|float|complex)\d+")
_IMPORTS = re.compile(r"PyImport_\w+|_find_and_load|_handle_fromlist")
_MAKES_OR_FREES = re.compile(r"cuMem(Alloc|HostAlloc|Free)\w*|cu(Event|Stream)(Create|Destroy)\w*")
_USES_THE_GPU = re.compile(r"cu\w*(Launch|Memcpy|Memset|Record|Synchronize|Query|Wait)\w*")

_TEXTS: dict[AdviceKind, str] = {
    "remade": "`{}` is made anew each time. Make it once for each set of arguments.",
    "import": "`{}` runs each time. Move it to the top of the file.",
    "reread": "`{}` runs an import each time that it is read. Read it once, and keep it.",
    "library import": "{} runs an import on every call. Only a change to that package ends it.",
    "allocation": "`{}` gets or returns a resource each time. Keep one, and use it again.",
    "wait": "`{}` waits in a loop, so the host and the GPU take turns. Wait less often.",
    "gil": "Threads queue for the GIL, mostly at `{}`. Use processes, or free-threaded Python.",
}


@dataclass(frozen=True)
class Adviser:
    source: UsersSource
    steady: Sequence[Spent]
    tick_s: float
    wall_ticks: float
    """Of the steady part."""

    @functools.cached_property
    def _whole(self) -> Weight:
        return attribution.total(self.steady)

    def advice(self, queuing: Sequence[Spent]) -> list[Advice]:
        """`queuing` are the samples of threads that waited for the GIL. No saving counts twice."""
        found, left = list[Advice](), [each for each in self.steady if each.site]
        for rule in (self._remade, self._own_imports, self._rereads, self._allocations):
            for advice, covered in list(rule(left)):
                if self._is_worth_it(advice, covered):
                    found.append(advice)
                    taken = set(map(id, covered))
                    left = [each for each in left if id(each) not in taken]
        others = (*self._library_imports(left), *self._waits(left), *self._gil(queuing))
        found += [advice for advice, covered in others if self._is_worth_it(advice, covered)]
        return sorted(found, key=lambda advice: (advice.is_up_to_a_library, -advice.seconds))

    def _remade(self, spent: Sequence[Spent]) -> Iterator[tuple[Advice, list[Spent]]]:
        for node, own in self._by_expression(spent, _makes_a_value).items():
            in_the_class = [each for each in own if each.package != OWN_CODE]
            if attribution.total(in_the_class).ticks > attribution.total(own).ticks / 2:
                yield self._about("remade", ast.unparse(node), own), own

    def _own_imports(self, spent: Sequence[Spent]) -> Iterator[tuple[Advice, list[Spent]]]:
        statements = self._by_expression(
            spent, lambda n: isinstance(n, ast.Import | ast.ImportFrom)
        )
        for node, own in statements.items():
            if self._repeats(own):
                yield self._about("import", ast.unparse(node), own), own

    def _rereads(self, spent: Sequence[Spent]) -> Iterator[tuple[Advice, list[Spent]]]:
        """A call starts where its callee does, so only an attribute that is not called is told."""
        for node, own in self._by_expression(spent, _is_operand).items():
            importing = attribution.total(filter(_imports, own))
            if isinstance(node, ast.Attribute) and importing.samples >= _LEAST_TELLING_SAMPLES:
                yield self._about("reread", ast.unparse(node), own), own

    def _allocations(self, spent: Sequence[Spent]) -> Iterator[tuple[Advice, list[Spent]]]:
        def samples_in(functions: re.Pattern[str], own: Sequence[Spent]) -> float:
            return attribution.total(
                s for s in own if functions.match(s.driver_function or "")
            ).samples

        for node, own in self._by_expression(spent, _is_operand).items():
            does_only_that = not samples_in(_USES_THE_GPU, own) and self._repeats(own)
            if does_only_that and samples_in(_MAKES_OR_FREES, own) >= _LEAST_TELLING_SAMPLES:
                yield self._about("allocation", ast.unparse(node), own), own

    def _library_imports(self, spent: Sequence[Spent]) -> Iterator[tuple[Advice, list[Spent]]]:
        importing = (each for each in spent if each.package != OWN_CODE and _imports(each))
        for name, own in attribution.grouped(importing, _importer).items():
            yield self._about("library import", name, own), own

    def _waits(self, spent: Sequence[Spent]) -> Iterator[tuple[Advice, list[Spent]]]:
        """With no wait, the host's work overlaps the GPU's. That hides the shorter of the two."""
        waiting = [each for each in spent if each.package == WAITING]
        hosts_ticks = self._whole.ticks - attribution.total(waiting).ticks
        # A launch that waits for room in the queue already overlaps as far as it can.
        chosen = (each for each in waiting if "Launch" not in (each.driver_function or ""))
        for node, own in self._by_expression(list(chosen), _is_operand).items():
            if self._repeats(own):
                ticks = min(hosts_ticks, attribution.total(own).ticks)
                hosts_ticks -= ticks
                yield self._about("wait", ast.unparse(node), own, at_most_ticks=ticks), own

    def _gil(self, queuing: Sequence[Spent]) -> Iterator[tuple[Advice, list[Spent]]]:
        """If the threads that queue could work instead, they would share the work."""
        queued, worked = (attribution.total(each).ticks for each in (queuing, self.steady))
        sites = attribution.by_site(queuing)
        if sites and queued > LEAST_GIL_SHARE * worked:
            own = next(iter(sites.values()))
            ticks = min(worked, self.wall_ticks) * queued / (queued + worked)
            text = self.source.text(_site_of(own)) or _site_of(own).function
            yield self._about("gil", text, own, at_most_ticks=ticks), list(queuing)

    def _by_expression(
        self, spent: Sequence[Spent], is_wanted: Callable[[ast.AST], bool]
    ) -> dict[ast.AST, list[Spent]]:
        """Group the samples by the innermost wanted node around their place in the user's line."""

        def node_of(each: Spent) -> ast.AST | None:
            assert each.site
            return next(filter(is_wanted, _outermost_of_each_start(self.source, each.site)), None)

        return attribution.grouped(spent, node_of)

    def _repeats(self, spent: Sequence[Spent]) -> bool:
        in_loops = attribution.total(s for s in spent if self.source.is_in_a_loop(s.stack))
        return in_loops.ticks > attribution.total(spent).ticks / 2

    def _is_worth_it(self, advice: Advice, covered: Sequence[Spent]) -> bool:
        least_s = LEAST_SHARE * self._whole.ticks * self.tick_s
        return advice.seconds >= least_s and attribution.total(covered).samples >= _LEAST_SAMPLES

    def _about(
        self,
        kind: AdviceKind,
        subject: str,
        own: Sequence[Spent],
        at_most_ticks: float | None = None,
    ) -> Advice:
        whole, site = self._whole, _site_of(own)
        ticks = attribution.total(own).ticks if at_most_ticks is None else at_most_ticks
        is_cut = kind != "library import" and len(subject) > _MOST_CHARACTERS
        shown = f"{subject[:_MOST_CHARACTERS]}…" if is_cut else subject
        margin_ticks = whole.ticks * attribution.margin(ticks / whole.ticks, whole.samples)
        return Advice(
            kind,
            site.file,
            site.line,
            shown,
            round(ticks * self.tick_s, 4),
            round(margin_ticks * self.tick_s, 4),
            is_at_most=at_most_ticks is not None,
            is_up_to_a_library=kind == "library import",
            text=_TEXTS[kind].format(shown),
        )


def _outermost_of_each_start(source: UsersSource, site: StackFrame) -> Iterator[ast.AST]:
    """Yield the nodes around a place from the inside out.

    A sample has only the column at which its expression starts. So of `a.b().c()` and the parts
    that start with it, the whole is meant.
    """
    starts: dict[object, ast.AST] = {}
    for node in source.nodes_around(site):
        if isinstance(node, ast.expr | ast.Import | ast.ImportFrom):
            starts.setdefault((node.lineno, node.col_offset), node)
    return reversed(starts.values())


def _makes_a_value(node: ast.AST) -> bool:
    """Return whether the node makes an object that is only read, so one can serve each call."""
    if not isinstance(node, ast.Call):
        return False
    callee = ast.unparse(node.func).rpartition(".")[2]
    is_constant = all(isinstance(each, ast.Constant) for each in node.args) and not node.keywords
    return bool(_DESCRIPTION.fullmatch(callee) or (is_constant and _SCALAR.fullmatch(callee)))


def _is_operand(node: ast.AST) -> bool:
    return isinstance(node, ast.Call | ast.Attribute)


def _site_of(spent: Sequence[Spent]) -> StackFrame:
    """Return the line that has most of these samples."""
    site = next(iter(attribution.by_site(spent).values()))[0].site
    assert site
    return site


def _imports(spent: Spent) -> bool:
    return any(_IMPORTS.fullmatch(frame.function) for frame in spent.from_site)


def _importer(spent: Spent) -> str | None:
    if not (frame := spent.spender):
        return None
    place = f" ({frame.file}:{frame.line})" if frame.is_python else ""
    return attribution.name_of(frame) + place
