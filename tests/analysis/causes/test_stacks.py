"""From sampled stacks to a profile: whose time counts, who spent it, and what to advise."""

import random

import pytest

from cuda_overhead.analysis.causes import attribution, sampled_costs, time_profile, wall_clock
from cuda_overhead.analysis.causes.sampled_costs import SampledCall
from cuda_overhead.analysis.causes.users_source import UsersSource
from cuda_overhead.model.causes.stacks import RawFrame, Sample, StackFrame, Stacks, Weight
from cuda_overhead.model.series import Series

SOURCE = """\
data = load()
for batch in data:
    launch(LaunchConfig(grid=1), stream.handle, Counter(), int32(n))
    stream.sync()
    import json
    scratch = pool.allocate(8)
    total = a.add(b)
fit()
"""
READER = UsersSource(lambda path: SOURCE.splitlines(keepends=True) if path == "/me.py" else [])


def own(line, at=""):
    return StackFrame(
        "<module>", "me.py", "/me.py", "own code", line, SOURCE.split("\n")[line - 1].index(at)
    )


def python(function, owner=None):
    return StackFrame(function, f"{owner}/a.py", f"/site/{owner}/a.py", owner, 7)


def native(file, function="", owner=None, address=0):
    return StackFrame(function, file, f"/lib/{file}", owner, address=address)


def driver(function="", address=0):
    return native("libcuda.so.580.1", function, address=address)


def libc(function):
    return native("libc.so.6", function)


TORCH, CORE = native("libtorch.so", "add", "torch"), native("_stream.so", owner="cuda.core")
LAUNCH, INTERPRETER = driver("cuLaunchKernel_ptsz"), native("libpython3.12.so.1.0", "take_gil")


def working(ticks, at=1000):
    return Weight(ticks, ticks, 0, at, at + ticks)


def asleep(ticks):
    return Weight(ticks, ticks, ticks, 1000, 1000 + ticks)


def profile(counted, meanwhile=None):
    return time_profile.of_program(Stacks(0.001, counted, meanwhile or {}, 5000), READER, None, [])


@pytest.mark.parametrize(
    ("stack", "weight", "package"),
    [
        ((own(7), python("dumps"), libc("malloc")), working(1), "own code"),
        ((own(7), TORCH, python("Enum.__call__"), libc("malloc")), working(1), "torch"),
        ((own(7), TORCH, native("libcudart.so.13", owner="nvidia")), working(1), "runtime"),
        ((own(7), native("r.so", "libcudart_static_0a", "cupy")), working(1), "runtime"),
        ((own(7), TORCH, LAUNCH, driver(), libc("memcpy")), working(1), "driver"),
        ((own(7), TORCH, driver("cuCtxSynchronize_v2"), driver()), working(1), "waiting"),
        ((own(7), driver("cuMemcpyDtoH_v2"), libc("poll")), asleep(1), "waiting"),
        ((own(7), native("x.so", "PyArray::BlockUntilReady", "jaxlib")), asleep(1), "waiting"),
        ((own(7), native("x.so", "PyArray::BlockUntilReady", "jaxlib")), working(1), "jaxlib"),
        ((own(7), python("get", "requests"), libc("recv")), asleep(1), "requests"),
        ((driver(), CORE, own(7)), working(1), "own code"),  # a callback
    ],
)
def test_the_innermost_owner_pays(stack, weight, package):
    assert [each.package for each in attribution.attributed({stack: weight})] == [package]


def test_a_launch_or_a_copy_that_spins_in_the_driver_is_waiting():
    """As in driver 580, which yields for a full queue, and polls a clock for a copy."""
    launch, copy = (LAUNCH, driver(address=1)), (driver("cuMemcpyDtoHAsync_v2"), driver(address=2))
    full, polling, clock, check = (driver(address=n) for n in (3, 4, 5, 6))
    found = profile(
        {
            (*launch, check): working(300),
            (*launch, clock, libc("clock_gettime")): working(5),
            (*launch, full, libc("sched_yield")): working(60),
            (*launch, full, check): working(40),
            copy: working(20),
            (*copy, polling, clock, libc("clock_gettime")): working(30),
            (*copy, polling, check): working(70),
        }
    )
    assert found.packages == {"driver": 0.325, "waiting": 0.2}
    assert [(f.name, f.seconds, f.waiting_seconds) for f in found.driver_functions] == [
        ("cuLaunchKernel", 0.405, 0.1),
        ("cuMemcpyDtoHAsync", 0.12, 0.1),
    ]


def test_start_up_and_compiling_are_apart_from_the_steady_part():
    found = profile(
        {
            (INTERPRETER,): working(1),
            (own(1), python("_load_unlocked"), python("<module>", "torch")): working(2),
            (own(1), TORCH, driver("cuInit")): working(4),
            (own(1), python("read", "pandas")): working(8, at=10),
            (own(3), python("JITFunction._do_compile", "triton")): working(16),
            (own(3), CORE, native("libnvrtc.so.13", owner="nvidia")): working(32),
            (own(3), python("compile_wrapper", "torch"), LAUNCH): working(64),
            (python("_load_unlocked"), own(7), TORCH): working(128),
            (own(8), python("fit", "keras"), LAUNCH): working(256, at=10),
        }
    )
    assert (found.start_up_seconds, found.compiling_seconds, found.seconds) == (0.015, 0.048, 0.448)
    assert [site.line for site in found.sites] == [8, 7, 3]
    assert [site.line for site in found.start_up_sites] == [3, 1]


def test_advice_is_given_only_where_the_samples_show_the_waste():
    importing = native("python3.12", "PyImport_ImportModuleLevelObject")
    queuing = (own(7), TORCH, INTERPRETER, libc("pthread_cond_timedwait"))
    counted = {
        (own(3, "LaunchConfig"), CORE): working(100),
        (own(3, "1)"),): working(10),
        (own(3, "stream"), CORE, importing): working(50),
        (own(3, "stream"), CORE): working(30),
        (own(3, "Counter"), CORE): working(100),
        (own(3, "int32"), TORCH): working(100),
        (own(3, "launch"), CORE, importing): working(40),
        (own(4, "stream"), CORE, driver("cuStreamSynchronize")): working(900),
        (own(5, "import"), importing): working(60),
        (own(6, "pool"), CORE, driver("cuMemAllocAsync")): working(70),
        (own(7, "a.add"), TORCH, driver("cuMemAllocAsync")): working(70),
        (own(7, "a.add"), TORCH, LAUNCH): working(70),
        (own(8), driver("cuCtxSynchronize")): working(100),
    }
    found = profile(counted, {queuing: asleep(1700)})
    assert [(a.kind, a.line, a.subject, a.seconds, a.is_at_most) for a in found.advice] == [
        ("gil", 7, "total = a.add(b)", 0.85, True),
        ("wait", 4, "stream.sync()", 0.7, True),
        ("remade", 3, "LaunchConfig(grid=1)", 0.11, False),
        ("reread", 3, "stream.handle", 0.08, False),
        ("allocation", 6, "pool.allocate(8)", 0.07, False),
        ("import", 5, "import json", 0.06, False),
        ("library import", 3, "_stream.so", 0.04, False),
    ]
    short = profile({stack: weight.times(0.1) for stack, weight in counted.items()})
    assert (short.is_too_short, short.advice) == (True, [])


@pytest.mark.parametrize(("share", "samples"), [(0.01, 500), (0.3, 200), (0.5, 1000)])
def test_a_margin_holds_the_true_share_nine_times_in_ten(share, samples):
    rng = random.Random(1)
    seen = [sum(rng.random() < share for _ in range(samples)) / samples for _ in range(400)]
    held = sum(abs(each - share) <= attribution.margin(each, samples) for each in seen)
    assert 0.86 <= held / 400 <= 0.97


def raw(name):
    return (RawFrame("a.py", name, 1),)


def run_clock(*stretches):
    """A stretch is its ticks, and what each thread does. CAPITALS sleep, and c runs no Python.

    As in the sampler, a SLEEP is reported only once, at its end.
    """
    clock, tick = wall_clock.WallClock(0.001), 0
    for ticks, *doing in stretches:
        threads = sorted(enumerate(doing), key=lambda x: (x[1].isupper(), x[1] == "c"))
        for left in reversed(range(ticks)):
            tick += 1
            for thread, what in threads:
                if what != "SLEEP":
                    clock.add(Sample(tick, what.isupper(), what != "c", 1, thread, raw(what)))
                elif not left:
                    clock.add(Sample(tick, True, True, ticks, thread, raw(what), has_woken=True))
    found = clock.stacks()
    return {" ".join(f.function for f in s): round(w.ticks) for s, w in found.counted.items()}


@pytest.mark.parametrize(
    ("stretches", "expected"),
    [
        ([(5, "a"), (7, "SLEEP"), (2, "a"), (3, "SLEEP")], {"a": 7, "SLEEP": 10}),
        ([(5, "a", "b")], {"a": 5, "b": 5}),
        ([(5, "a", "GET"), (7, "JOIN", "b")], {"a": 5, "b": 7}),
        ([(1, "a", "GET"), (7, "JOIN", "SLEEP"), (1, "a")], {"a": 2, "SLEEP": 7}),
        ([(2, "JOIN", "b"), (7, "SLEEP", "GET"), (1, "JOIN", "b")], {"b": 3, "SLEEP": 7}),
        (
            [(1, "a", "b"), (7, "GPU", "SLEEP"), (9, "GPU", "GET"), (1, "a")],
            {"a": 2, "b": 1, "GPU": 16},
        ),
        (
            [(5, "a", "c", "c"), (4, "WAIT", "c", "c"), (3, "WAIT")],
            {"a": 5, "WAIT c": 4, "WAIT": 3},
        ),
        ([(6, "c", "c")], {"c": 6}),
    ],
)
def test_each_tick_goes_to_those_who_work_or_else_to_the_wait_that_ends_it(stretches, expected):
    assert run_clock(*stretches) == expected


def test_a_sample_that_comes_late_is_not_counted_twice():
    clock = wall_clock.WallClock(0.001)
    clock.add(Sample(1, True, True, 1, 0, raw("SLEEP")))
    for tick in (2, 3, 4):
        clock.add(Sample(tick, False, False, 1, 1, raw("c")))
    clock.add(Sample(5, False, True, 4, 0, raw("a")))
    assert {s[-1].function: w.ticks for s, w in clock.stacks().counted.items()} == {
        "SLEEP": 1,
        "a": 4,
    }


def test_ever_new_stacks_take_no_more_memory_and_keep_their_shares(monkeypatch):
    monkeypatch.setattr(wall_clock, "MOST_FRAMES_KEPT", 2000)
    random.seed(1)
    tally = wall_clock.StackTally()
    for number in range(30_000):
        tally.add(raw("a" if number % 4 else "b") + raw(str(number)), Weight(1, 1))
        assert len(tally) <= 1001
    assert sum(weight.ticks for weight in tally.values()) == 30_000
    of_b = sum(weight.ticks for stack, weight in tally.items() if stack[0].function == "b")
    assert of_b == pytest.approx(7500, rel=0.2)


def test_two_sides_differ_only_where_chance_cannot_explain_it():
    def side(ns, in_core, in_driver, mine):
        stacks = {(own(7), CORE): in_core, (own(7), CORE, LAUNCH): in_driver, (own(4),): mine}
        return SampledCall({stack: working(ticks) for stack, ticks in stacks.items()}, ns, 20)

    both = side(1000, 400, 500, 110), side(1500, 410, 1000, 100)
    assert both[0].by_package() == {"driver": 500, "cuda.core": 400, "own code": 100}
    assert sampled_costs.package_changes(both) == {"driver": 500}
    found = sampled_costs.explain(Series("a.A", "core"), both, "gpu", READER).explained
    assert [(c.name, c.change) for c in found.causes] == [
        ("cuLaunchKernel in the driver", 500),
        ("other", 0),
    ]
    assert [(line.place, line.change) for line in found.lines] == [("me.py:7", 510)]
