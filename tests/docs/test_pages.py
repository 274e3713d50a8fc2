"""Runs the manual's `console` and `python` blocks in order, each page in a new folder and profile, with no network.

Neighbouring blocks of one language share a process. A comment on the line before a block, which the reader does not
see, changes that: `<!-- not run: REASON -->`, or `<!-- needs: espresso -->` for one that uses ./qe.
"""

import itertools
import os
import re
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import pytest

ROOT = Path(__file__).resolve().parents[2]
_BLOCK = re.compile(r"^(?:<!-- (not run|needs): ([^\n]+) -->\n)?```([^\n]*)\n(.*?)^```$", re.DOTALL | re.MULTILINE)
_INTERPRETERS = {"console": ["bash", "-euxo", "pipefail"], "python": [sys.executable]}
_NOT_CODE = {"text", "math", "{toctree}", "{eval-rst}", "{literalinclude} ../aiida_lupine/workchains/protocols.yaml"}


class Block(NamedTuple):
    mark: str
    reason: str
    language: str
    code: str


def blocks_of(page):
    return [Block(*found) for found in _BLOCK.findall(page.read_text())]


def blocks_to_run(page):
    return [each for each in blocks_of(page) if each.language in _INTERPRETERS and each.mark != "not run"]


PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


@pytest.fixture(scope="session")
def cache(tmp_path_factory):
    """Empty at first, so that no earlier download is found. Pages share what is compiled into it."""
    return tmp_path_factory.mktemp("cache")


@pytest.fixture
def environment(tmp_path, cache):
    own = {
        "AIIDA_PATH": str(tmp_path),
        "XDG_CACHE_HOME": str(cache),
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]),
        "PYTHONPATH": os.pathsep.join([str(Path(__file__).parent / "no_network"), str(ROOT)]),
    }
    hidden = ("AIIDA_LUPINE_MODEL_PATH", "HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY")  # A proxy may be on loopback.
    return {name: value for name, value in os.environ.items() if name.upper() not in hidden} | own


def test_no_block_escapes_by_its_language():
    assert {block.language for page in PAGES for block in blocks_of(page)} <= {*_INTERPRETERS, *_NOT_CODE}


@pytest.mark.parametrize("page", filter(blocks_to_run, PAGES), ids=lambda page: page.stem)
def test_page(page, tmp_path, request):
    folder, blocks = tmp_path / "clone", blocks_to_run(page)
    folder.mkdir()
    for scripts in ("workchains", "calcfunctions"):
        (folder / scripts).symlink_to(ROOT / scripts)
    if any((block.mark, block.reason) == ("needs", "espresso") for block in blocks):
        executable, _ = request.getfixturevalue("espresso")
        (folder / "qe").symlink_to(executable.parents[1])
    environment = request.getfixturevalue("environment")  # After `espresso`, which sets variables for MPI.

    for language, neighbours in itertools.groupby(blocks, key=lambda block: block.language):
        script = tmp_path / "example"
        script.write_text("\n".join(block.code for block in neighbours))
        command = [*_INTERPRETERS[language], script]
        subprocess.run(command, cwd=folder, env=environment, stdin=subprocess.DEVNULL, check=True)
