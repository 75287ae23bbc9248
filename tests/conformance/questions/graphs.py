from pathlib import Path

from tests.conformance.driver import Out
from tests.conformance.questions import function, sizes

_PROGRAMMATIC = {"from_port": 1, "type": 1}


def _room(count):
    return Out(count=count), Out(given=count)


def _edges(cu, graph, count=6):
    cu.GraphGetEdges(graph, Out(count=count), Out(count=count), Out(count=count), Out(given=count))


def _roots(cu, graph):
    """A GPU lists them in another order from run to run."""
    roots, _ = cu.GraphGetRootNodes(graph, Out(count=3, shown=False), Out(given=3))
    cu.note("the roots", sorted(roots, key=repr))


def shape(cu):
    cu.GraphCreate(..., 1)
    graph, other = cu.GraphCreate(..., 0), cu.GraphCreate(..., 0)
    cu.GraphGetNodes(graph, None, ...)
    a, b = (cu.GraphAddEmptyNode(..., graph, None, 0) for _ in range(2))
    c = cu.GraphAddEmptyNode(..., graph, [b, a], 2)
    d = cu.GraphAddEmptyNode(..., graph, [a], 1)
    stranger = cu.GraphAddEmptyNode(..., other, None, 0)
    for before, count in [([a, a], 2), ([stranger], 1), (None, 1), ([None], 1)]:
        cu.GraphAddEmptyNode(..., graph, before, count)
    cu.GraphAddDependencies(graph, [c], [d], None, 1)
    for start, end in [(c, d), (a, a), (a, stranger)]:
        cu.GraphAddDependencies(graph, [start], [end], None, 1)
    cu.GraphAddDependencies(graph, None, None, None, 0)
    cu.GraphGetNodes(graph, None, ...)
    for count in (2, 6):
        cu.GraphGetNodes(graph, *_room(count))
    cu.GraphGetNodes(graph, Out(count=1), Out(given=0))
    _roots(cu, graph)
    _edges(cu, graph)
    cu.GraphGetEdges(graph, None, None, None, ...)
    cu.GraphGetEdges(graph, Out(count=2), None, None, Out(given=2))
    for node in (a, c, d):
        cu.GraphNodeGetDependencies(node, Out(count=3), None, Out(given=3))
        cu.GraphNodeGetDependentNodes(node, Out(count=3), None, Out(given=3))
    cu.GraphNodeGetType(a, ...)
    clone = cu.GraphClone(..., graph)
    cu.GraphNodeFindInClone(..., c, clone)
    cu.GraphNodeFindInClone(..., stranger, clone)
    cu.GraphNodeFindInClone(..., c, other)
    cu.GraphGetNodes(clone, *_room(4))
    _edges(cu, clone)
    cu.GraphRemoveDependencies(graph, [b], [c], None, 1)
    cu.GraphRemoveDependencies(graph, [b], [c], None, 1)
    cu.GraphDestroyNode(a)
    cu.GraphGetNodes(graph, *_room(4))
    _roots(cu, graph)
    _edges(cu, graph)
    cu.GraphDebugDotPrint(graph, b"g.dot", 0)
    cu.note("it is a graph for dot", Path("g.dot").read_text().startswith("digraph"))
    cu.GraphDebugDotPrint(graph, b"missing/g.dot", 0)
    cu.GraphAddDependencies(graph, [d], [c], None, 1)
    cu.GraphInstantiateWithParams(..., graph, Out(given={}, after_an_error=True))
    cu.GraphDestroy(graph)
    cu.GraphDestroy(None)
    cu.GraphDestroyNode(None)
    cu.GraphNodeGetType(None, ...)
    cu.GraphGetNodes(None, None, ...)


def kinds_of_edge(cu):
    graph, kernel = cu.GraphCreate(..., 0), sizes(func=function(cu))
    first, second = (cu.GraphAddKernelNode(..., graph, None, 0, kernel) for _ in range(2))
    empty = cu.GraphAddEmptyNode(..., graph, None, 0)
    cu.GraphAddDependencies(graph, [first], [empty], [_PROGRAMMATIC], 1)
    cu.GraphAddDependencies(graph, [empty], [first], [_PROGRAMMATIC], 1)
    cu.GraphAddDependencies(graph, [first], [second], [{"to_port": 1}], 1)
    cu.GraphAddDependencies(graph, [first], [second], [_PROGRAMMATIC], 1)
    _edges(cu, graph, 2)
    cu.GraphGetEdges(graph, Out(count=2), Out(count=2), None, Out(given=2))
    cu.GraphNodeGetDependencies(second, Out(count=1), None, Out(given=1))
    cu.GraphNodeGetDependencies(second, None, None, ...)
    cu.GraphNodeGetDependentNodes(first, Out(count=1), Out(count=1), Out(given=1))
    cu.GraphRemoveDependencies(graph, [first], [second], None, 1)
    cu.GraphRemoveDependencies(graph, [first], [second], [_PROGRAMMATIC], 1)
