import os
import shutil
from dataclasses import replace

import pytest

from cuda_overhead.system.errors import CannotMeasure
from tests.helpers import DATA, Space
from tests.render.history.site import sequel, story
from tests.render.history.site.tab import Tab, newest_ranking
from tools.check import browser


@pytest.fixture(scope="module")
def chromium():
    """A module elsewhere imports this too, and Playwright cannot run twice in one process."""
    try:
        with browser.chromium() as running:
            yield running
    except CannotMeasure as error:
        if os.environ.get("CI"):
            raise
        pytest.skip(str(error))


@pytest.fixture
def tab(chromium):
    """Every test that uses it also fails on a console error, a dialog or an outside request."""
    with chromium.new_context(viewport={"width": 1280, "height": 900}, has_touch=True) as context:
        opened = Tab(context.new_page())
        yield opened
        assert opened.faults == []


@pytest.fixture(scope="session")
def recorded(tmp_path_factory):
    """A frozen part of the recorded results, with the ledger of that day, published."""
    space = Space.create(tmp_path_factory.mktemp("recorded") / "workspace")
    space.add_conditions()
    shutil.unpack_archive(DATA / "history.tar.xz", space.root, filter="data")
    with space.workspace() as (workspace, _):  # today's ranking stands in for one of that day
        workspace.store.add(replace(newest_ranking(), commit=workspace.revisions.commit("HEAD")))
    space.asv("publish")
    return space


@pytest.fixture(scope="session")
def added(recorded, tmp_path_factory):
    """The recorded releases with what sequel.py adds, published."""
    return sequel.publish(recorded.copy_to(tmp_path_factory.mktemp("added") / "workspace"))


@pytest.fixture(scope="session")
def told(tmp_path_factory):
    """The history in story.py, published."""
    return story.publish(tmp_path_factory.mktemp("told"))
