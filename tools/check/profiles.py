"""Whether `profile` is right about a program: its lines, a planted line, and its advice."""

import ast
import json
import sys
import tempfile
import textwrap
from argparse import ArgumentParser, Namespace
from pathlib import Path

from cuda_overhead.system import Json, processes
from tools.check import common

APPLICATION = common.ROOT / "tests/data/programs/application.py"
LEAST_JUDGED_SHARE, LINE_TOLERANCE, ADVICE_TOLERANCE = 0.05, 0.15, 0.25

_HELPERS = """\
import copy, hashlib, json as _json, re as _re, time as _time
import numpy as _numpy
_text, _matrix = "lorem ipsum " * 300, _numpy.ones((90, 90))
class _Lazy:
    @property
    def value(self):
        return sum(range(1500))  # planted
def _numbers():
    yield from sorted(range(1200), key=abs)  # planted
def _catches():
    try:
        raise KeyError(copy.deepcopy([[1, 2]] * 40))  # planted
    except KeyError:
        pass
"""
PLANTED = (
    "sum(n * n for n in range(500))  # planted",
    "_json.dumps(list(range(500)))  # planted",
    "_re.findall(r'\\w+m', _text)  # planted",
    "_numpy.sort(_matrix @ _matrix)  # planted",
    "hashlib.sha512(bytes(30000)).digest()  # planted",
    "_time.sleep(1e-5)  # planted",
    "[driver.cuCtxGetCurrent() for _ in range(150)]  # planted",
    "_Lazy().value",
    "next(_numbers())",
    "_catches()",
)
"""Each is added to the loop of one program, and costs a few times what the loop did."""
_IN_TURNS = """\
import json, sys, time
scope, seconds = {"__name__": "program", "clock": time.perf_counter}, {}
program, others, rounds = sys.argv[1], json.loads(sys.argv[2]), int(sys.argv[3])
exec(compile(open(program).read(), program, "exec"), scope)
exec(compile(others, "<others>", "exec"), scope)
for _ in range(rounds // 1000):
    for name, loop in scope["loops"].items():
        start = time.perf_counter()
        loop(1000)
        seconds[name] = seconds.get(name, 0) + time.perf_counter() - start
        scope["settle"]()
print(json.dumps([seconds, scope.get("in_place")]))
"""
"""Runs the program's loop and others in turns, so that a loud host slows them all alike."""


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("what", nargs="+", choices=["lines", "planted", "advice"])
    about = "its last function is one round of its loop, and its argument the number of rounds"
    parser.add_argument("--program", type=Path, default=APPLICATION, help=about)
    parser.add_argument("--rounds", type=int, default=500_000)


def main(args: Namespace) -> int:
    targets, source = common.Targets(), args.program.read_text()
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder, "program.py")
        if "lines" in args.what:
            _lines(targets, program, source, args.rounds)
        if "advice" in args.what:
            _advice(targets, program, source, args.rounds)
        if "planted" in args.what:
            first = sum(_comes_first(program, source, n, args.rounds // 25) for n in range(10))
            targets.report(first == len(PLANTED), f"The planted line is first in {first} of 10")
    return targets.status


def _cli(*words: object) -> str:
    return processes.output(
        [common.program("cuda-overhead"), *map(str, words)], f"{words[0]} failed"
    )


def _profile(program: Path, source: str, rounds: int) -> Json:
    program.write_text(source)
    _cli(
        "profile",
        "-o",
        output := program.with_suffix(".json"),
        "--",
        sys.executable,
        program,
        rounds,
    )
    return dict(json.loads(output.read_bytes()))


def _one_round(source: str) -> ast.FunctionDef:
    return [node for node in ast.parse(source).body if isinstance(node, ast.FunctionDef)][-1]


def _in_turns(
    program: Path, source: str, bodies: dict[str, str], rounds: int, prelude: str
) -> tuple[Json, Json, Json]:
    """Return the profile, the seconds of each body's loop, and those that `in_place` has gathered.

    The bodies are in no file, so that only the program's own lines are sites.
    """
    program.write_text(source)
    others = [prelude, "loops = {}", "from cuda.bindings.driver import cuCtxSynchronize as settle"]
    for name, body in ({"whole": f"{_one_round(source).name}()"} | bodies).items():
        inside = textwrap.indent(body, " " * 8)
        others += [
            f"def loop(rounds):\n    for _ in range(rounds):\n{inside}",
            f"loops[{name!r}] = loop",
        ]
    command = "--", sys.executable, "-c", _IN_TURNS, program, json.dumps("\n".join(others)), rounds
    seconds, in_place = json.loads(
        _cli("profile", "-o", output := program.with_suffix(".json"), *command)
    )
    return json.loads(output.read_bytes()), seconds, in_place


def _lines(targets: common.Targets, program: Path, source: str, rounds: int) -> None:
    """Also time each line where it stands, since its neighbours take the caches from it."""
    statements = {each.lineno: ast.unparse(each) for each in _one_round(source).body}
    clocked = "".join(
        f"start = clock(); {text}; in_place[{line}] += clock() - start\n"
        for line, text in [*statements.items(), (0, "pass")]
    )
    bodies = {str(line): text for line, text in statements.items()} | {"clocked": clocked}
    prelude = "\n".join([*statements.values(), f"in_place = dict.fromkeys({[0, *statements]}, 0)"])
    found, seconds, in_place = _in_turns(program, source, bodies, rounds, prelude)
    sites = (site for site in found["sites"] if site["file"].endswith(program.name))
    for site in (site for site in sites if site["seconds"] > LEAST_JUDGED_SHARE * seconds["whole"]):
        line = str(site["line"])
        alone, clocked_s = site["seconds"] / seconds[line] - 1, in_place[line] - in_place["0"]
        text = (
            f"{site['text']}: {1e9 * site['seconds'] / rounds:,.0f} ns, {alone:+.0%} against the "
            f"line alone, and {site['seconds'] / clocked_s - 1:+.0%} against a clock around it"
        )
        targets.report(abs(alone) <= LINE_TOLERANCE, text)
    together = seconds["whole"] / sum(seconds[str(line)] for line in statements) - 1
    print(f"       By the clock, the loop takes {together:+.0%} against its lines alone.")


def _advice(targets: common.Targets, program: Path, source: str, rounds: int) -> None:
    """Follow each advice that has an exact saving, by keeping the value of its expression."""
    advised = _profile(program, source, rounds)
    followed = [a for a in advised["advice"] if not (a["is_at_most"] or a["is_up_to_a_library"])]
    better, kept = ast.unparse(_one_round(source)).replace("def ", "def better_", 1), []
    for number, advice in enumerate(followed):
        print(f"       {advice['text']} {advice['seconds'] / advised['seconds']:.1%}")
        assert advice["subject"] in better
        better = better.replace(advice["subject"], f"kept_{number}")
        kept.append(f"kept_{number} = {advice['subject']}")
    bodies = {"better": f"better_{_one_round(source).name}()"}
    _, seconds, _ = _in_turns(program, source, bodies, rounds, "\n".join([*kept, better]))
    saved = 1 - seconds["better"] / seconds["whole"]
    said = sum(advice["seconds"] for advice in followed) / advised["seconds"]
    text = f"Its advice saves {saved:.1%} of the loop, and it said {said:.1%}"
    targets.report(bool(followed) and abs(saved - said) <= ADVICE_TOLERANCE * said, text)


def _comes_first(program: Path, source: str, number: int, rounds: int) -> bool:
    function, lines = _one_round(source), source.splitlines()
    lines.insert(function.body[number % len(function.body)].lineno - 1, f"    {PLANTED[number]}")
    lines.insert(function.lineno - 1, _HELPERS)
    first = _profile(program, "\n".join(lines), rounds)["sites"][0]
    print(f"       {PLANTED[number]}: {first['text']}", flush=True)
    return str(first["text"]).endswith("# planted")
