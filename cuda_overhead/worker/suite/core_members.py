"""Use any public property or method of cuda.core, on a real object."""

import dataclasses
import importlib
import inspect
import pkgutil
from collections.abc import Callable, Iterator, Mapping
from enum import Enum
from typing import Any, ClassVar

from cuda_overhead.worker import apis
from cuda_overhead.worker.errors import Skip
from cuda_overhead.worker.suite import compat
from cuda_overhead.worker.suite.fixtures import gpu
from cuda_overhead.worker.suite.generated import Generated

Maker = Callable[[Any], Any]
"""Takes the operation, and returns an object. It gets any others by `operation.make(name)`."""


class CoreMember(Generated):
    """One member of one class, named as in `Stream_sync`."""

    objects: ClassVar[Mapping[str, Maker]] = {}
    """An object of each class, by the class's name, and an argument for each parameter's name."""
    arguments: ClassVar[Mapping[str, Mapping[str, str]]] = {}
    """By member and parameter, the object to pass where the parameter's name does not say.

    `self` is the object whose member it is.
    """
    unexported: ClassVar[tuple[str, ...]] = ()
    """The classes among `objects` that users get only from a property of another."""

    layer, time_core = "core", Generated.run

    @classmethod
    def in_build(cls) -> list[str]:
        if apis.core is None:
            return []
        classes, maker = dict(_public_classes()), cls()
        for name in cls.unexported:
            try:
                classes[name] = type(maker.make(name))
            except (Skip, AttributeError):  # this release lacks the property
                continue
        maker.teardown()
        public = set(classes.values())
        return [f"{n}_{m}" for n, kind in classes.items() for m in _members(kind, public)]

    @classmethod
    def sort_of(cls, member: str) -> str:
        return "members of core"

    def __init__(self) -> None:
        super().__init__()
        self._made: dict[str, Any] = {}

    def setup(self) -> None:
        gpu.core_device.set_current()
        owner, _, name = self.member.partition("_")
        given = self.arguments.get(self.member, {})
        self.scope["subject"] = subject = self.make(given.get("self", owner))
        declared = getattr(type(subject), name, None)
        if declared is None:
            raise Skip(f"this release has no {owner}.{name}")
        self.text = f"subject.{name}"
        if callable(declared):
            self.text += f"({', '.join(self._bind_arguments(getattr(subject, name)))})"

    def teardown(self) -> None:
        self.scope.clear()
        self._made.clear()
        super().teardown()

    def make(self, name: str) -> Any:
        """Return this batch's object of that name."""
        if name not in self._made:
            if name not in self.objects:
                raise Skip(f"the family makes no {name}")
            self._made[name] = self.objects[name](self)
        return self._made[name]

    def _bind_arguments(self, method: Any) -> Iterator[str]:
        """Put the arguments into the scope, and yield each as the call writes it."""
        given, by_keyword = self.arguments.get(self.member, {}), False
        for name, parameter in inspect.signature(method).parameters.items():
            is_starred = parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
            if name in given or (parameter.default is parameter.empty and not is_starred):
                self.scope[name] = self.make(given.get(name, name))
                is_named = by_keyword or parameter.kind == parameter.KEYWORD_ONLY
                yield f"{name}={name}" if is_named else name
            else:
                by_keyword = True


def _public_classes() -> Iterator[tuple[str, type]]:
    """Yield the classes of core and of its public modules. A second of one name gets a prefix."""
    package, seen = compat.core_module_name(), dict[str, type]()
    inner = (info.name for info in pkgutil.iter_modules(apis.core.__path__))
    names = sorted({n for n in inner if n[0] != "_" and n not in compat.NOT_CORES_OWN})
    for module_name in ["", *names]:
        module = importlib.import_module(f"{package}.{module_name}".rstrip("."))
        for name, kind in list(vars(module).items()):
            is_ours = isinstance(kind, type) and kind.__module__.startswith("cuda.core")
            if name[0] == "_" or not is_ours or kind in seen.values():
                continue
            if not issubclass(kind, Enum | int | BaseException):
                name = module_name.title() + name if name in seen else name  # noqa: PLW2901
                seen[name] = kind
                yield name, kind


def _members(kind: type, public: set[type]) -> list[str]:
    """Return its public members, without those of a public base and the fields of a dataclass."""
    inherited = {base for other in kind.__mro__[1:] if other in public for base in other.__mro__}
    own = (
        base
        for base in kind.__mro__
        if base not in inherited and base.__module__.startswith("cuda.")
    )
    fields = {f.name for f in dataclasses.fields(kind)} if dataclasses.is_dataclass(kind) else ()
    names = (name for base in own for name in vars(base))
    return [name for name in dict.fromkeys(names) if name[0] != "_" and name not in fields]
