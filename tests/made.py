"""Records with known numbers."""

import dataclasses
import itertools

from cuda_overhead.model.record import Environment, Layer, Machine, Record, Result
from cuda_overhead.store import migrations

NULL = Machine("made-null", "x86_64", "made up", "null", None)
GPU = Machine("made-gpu", "x86_64", "made up", "gpu", "made up")

_serial = itertools.count()


def result(version=1, upstream_id=None, **layers):
    """A layer is its samples, or the reason for its skip."""
    made = {
        k: Layer(skipped=v)
        if isinstance(v, str)
        else v
        if isinstance(v, Layer)
        else Layer(tuple(map(float, v)))
        for k, v in layers.items()
    }
    return Result(version, 1000, made, upstream_id)


def record(operations, commit="a" * 40, machine=NULL, **changes):
    """Each is newer than the one before, and is as the store would read it."""
    serial = next(_serial)
    made = Record(
        format=1,
        id=f"{serial:08x}",
        subject="releases",
        commit=commit,
        revision=None,
        commit_date_ms=0,
        machine=machine,
        host={},
        environment=Environment("virtualenv-py3.11", "3.11"),
        python="3.11.0",
        packages={"cuda-bindings": "13.0.0"},
        libraries={},
        started_at=f"2026-01-01T00:00:00.{serial:06}Z",
        duration_s=1.0,
        empty_ns=(),
        operations=operations,
    )
    return migrations.applied(dataclasses.replace(made, **changes), text="")
