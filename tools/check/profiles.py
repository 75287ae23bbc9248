"""Whether `profile` is right about a program: its lines, a planted line, and its advice."""

import ast
import json
import statistics
import sys
import tempfile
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
_TIMING = """\
import sys, time
exec(compile(open(sys.argv[1]).read().replace('if __name__ == "__main__":',
     'if (started_s := __import__("time").perf_counter()):'), sys.argv.pop(1), "exec"))
print(time.perf_counter() - started_s)
"""


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("what", nargs="+", choices=["lines", "planted", "advice"])
    about = "its last function is one round of its loop, and its argument the number of rounds"
    parser.add_argument("--program", type=Path, default=APPLICATION, help=about)
    parser.add_argument("--rounds", type=int, default=500_000)
    parser.add_argument(
        "--runs", type=int, default=5, help="of the program before and after advice"
    )


def main(args: Namespace) -> int:
    targets, source = common.Targets(), args.program.read_text()
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder, "program.py")
        found = _profile(program, source, args.rounds) if args.what != ["planted"] else {}
        if "lines" in args.what:
            _lines(targets, source, found, args.rounds)
        if "advice" in args.what:
            _advice(targets, program, source, found, args)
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


def _lines(targets: common.Targets, source: str, found: Json, rounds: int) -> None:
    statements = {each.lineno: ast.unparse(each) for each in _one_round(source).body}
    setup = "\n".join([source, *statements.values()])
    for site in found["sites"]:
        if site["seconds"] > LEAST_JUDGED_SHARE * found["seconds"] and site["line"] in statements:
            said = _cli(
                "timeit", "--no-counts", "--format=json", "-s", setup, statements[site["line"]]
            )
            alone_ns, ns = json.loads(said)["sides"][0]["ns"], 1e9 * site["seconds"] / rounds
            text = (
                f"{site['text']}: {ns:,.0f} ns, and {alone_ns:,.0f} alone, {ns / alone_ns - 1:+.0%}"
            )
            targets.report(abs(ns / alone_ns - 1) <= LINE_TOLERANCE, text)


def _advice(
    targets: common.Targets, program: Path, source: str, found: Json, args: Namespace
) -> None:
    """Follow each advice that has an exact saving, by keeping the value of its expression."""
    followed = [a for a in found["advice"] if not (a["is_at_most"] or a["is_up_to_a_library"])]
    lines, kept = source.splitlines(), []
    for number, advice in enumerate(followed):
        print(f"       {advice['text']} {advice['seconds']:.2f} s")
        assert advice["subject"] in lines[advice["line"] - 1]
        lines[advice["line"] - 1] = lines[advice["line"] - 1].replace(
            advice["subject"], f"kept_{number}"
        )
        kept.append(f"kept_{number} = {advice['subject']}")
    lines.insert(_one_round(source).lineno - 1, "\n".join(kept))

    def seconds(text: str) -> float:
        program.write_text(text)
        return float(
            _cli("exec", "--", sys.executable, "-c", _TIMING, program, args.rounds).split()[-1]
        )

    saved_s = statistics.median(
        seconds(source) - seconds("\n".join(lines)) for _ in range(args.runs)
    )
    said_s = sum(advice["seconds"] for advice in followed)
    text = f"Its advice saves {saved_s:.2f} s of {found['seconds']:.2f}, and it said {said_s:.2f} s"
    targets.report(abs(saved_s - said_s) <= ADVICE_TOLERANCE * said_s and bool(followed), text)


def _comes_first(program: Path, source: str, number: int, rounds: int) -> bool:
    function, lines = _one_round(source), source.splitlines()
    lines.insert(function.body[number % len(function.body)].lineno - 1, f"    {PLANTED[number]}")
    lines.insert(function.lineno - 1, _HELPERS)
    first = _profile(program, "\n".join(lines), rounds)["sites"][0]
    print(f"       {PLANTED[number]}: {first['text']}", flush=True)
    return str(first["text"]).endswith("# planted")
