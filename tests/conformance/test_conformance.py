"""The null driver is held to a GPU's recorded answers, and that record to a GPU."""

import itertools
import json
import re

import pytest

from cbaseline import build, null_header
from cuda_overhead.measure import machine
from cuda_overhead.subject.libraries import Libraries
from cuda_overhead.system import processes
from tests.conformance import asking, record
from tests.conformance.differences import INTENDED, OF_ONE_MACHINE
from tests.helpers import ROOT, Space

RECORDED = json.loads(record.ANSWERS.read_text())


def disagreements(cases):
    """Return `CASE: LINE` for each line that is not the recorded one, with that one."""
    assert cases.keys() == RECORDED["cases"].keys()
    return [
        (f"{name}: {line}", expected)
        for name, lines in cases.items()
        for line, expected in itertools.zip_longest(lines, RECORDED["cases"][name])
        if line != expected
    ]


def name_of(symbol):
    return re.sub(r"(_v\d)?(_pt..)?$", "", symbol)


@pytest.fixture(scope="module")
def null(tmp_path_factory):
    return record.ask(Space.create(tmp_path_factory.mktemp("conformance") / "workspace"), "null")


@pytest.mark.slow
def test_the_null_driver_answers_as_the_gpu_did_but_for_the_intended_differences(null):
    """One test, since each process of pytest would put all the questions again."""
    found = disagreements(null["cases"])
    assert [each for each in found if not re.search("|".join(INTENDED.values()), each[0])] == []
    for reason, pattern in INTENDED.items():
        assert any(re.search(pattern, line) for line, _ in found), f"No longer so: {reason}"

    asked = {line.partition("(")[0] for lines in null["cases"].values() for line in lines}
    asked = {re.sub(r"_pt..$", "", symbol) for symbol in asked}
    source = "".join(file.read_text() for file in ROOT.glob("cbaseline/null/*.c"))
    older = set(re.findall(r"(?m)^OLDER\((\w+)", source))
    modelled = set(re.findall(r"(?m)^MODEL\((\w+)", source))
    assert len(modelled) > 250
    assert (modelled - asked - set(map(name_of, asked))) | (older - asked) == set()

    names = set(map(name_of, asked))
    exported = {symbol for symbol in RECORDED["symbols"] if name_of(symbol) in names}
    assert exported - set(null["symbols"]) == set()


def test_the_null_driver_compiles_with_no_warning(space):
    with space.workspace() as (workspace, recorder):
        headers, _ = Libraries(workspace.wheels, recorder.platform.python).runtime()
        generated = build.null_driver(workspace.folders.cache, headers).parent
    search = ["-isystem", headers[0], "-I", generated, "-Wno-unused-parameter", "-fsyntax-only"]
    command = [*build.compiler(), *build.FLAGS, *search, *ROOT.glob("cbaseline/null/*.c")]
    assert processes.output(command, "It has warnings") == ""


def test_the_record_is_whole_and_the_device_is_made_of_it():
    assert RECORDED["cases"].keys() == asking.cases().keys()
    lines = [line for lines in RECORDED["cases"].values() for line in lines]
    assert [line for line in lines if re.search("CRASHES|THE CASE RAISES| -> $", line)] == []
    device = json.loads(null_header.DEVICE.read_text())
    assert device == record.device_in(RECORDED["cases"])
    assert device["gpu"] == RECORDED["gpu"]


@pytest.mark.gpu
def test_the_gpu_answers_as_the_record_says(space):
    if (name := machine.find_gpu().name) != RECORDED["gpu"]:
        pytest.skip(f"the record is of an {RECORDED['gpu']}, and this is an {name}")
    found = disagreements(record.ask(space, "gpu")["cases"])
    assert [each for each in found if not re.search(OF_ONE_MACHINE, each[0])] == []
