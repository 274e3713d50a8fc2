"""What the manual's reference pages are generated from."""

import inspect
import pkgutil
import re
import runpy

import pytest
from registry_entry import ROOT

from aiida_lupine.errors import InputError
from aiida_lupine.queries.graph import load_workflow

PUBLIC = re.findall(r"^\.\. auto\w+:: (\S+)$", (ROOT / "docs" / "api.md").read_text(), re.MULTILINE)


@pytest.mark.parametrize("name", PUBLIC)
def test_a_public_function_lists_its_arguments(name):
    function = pkgutil.resolve_name(name)
    _, _, section = inspect.getdoc(function).partition("\nArgs:\n")
    listed = re.findall(r"^    \**(\w+): \S", section, re.MULTILINE)
    assert listed == [each for each in inspect.signature(function).parameters if each != "self"]


def test_the_reference_has_every_function_that_the_examples_import():
    pages = "\n".join(page.read_text() for page in (ROOT / "docs").rglob("*.md"))
    imports = re.findall(r"^from (aiida_lupine\.\S+) import (.+)$", pages, re.MULTILINE)
    imported = {f"{module}.{name}" for module, names in imports for name in names.split(", ")}
    assert imported
    assert imported <= set(PUBLIC)


def test_every_key_of_a_result_file_has_a_meaning():
    records = runpy.run_path(str(ROOT / "docs" / "key_tables.py"))["file_records"]()
    fields = {f"{each.__name__}.{name}": field for each in records for name, field in each.model_fields.items()}
    assert [name for name, field in fields.items() if not field.description] == []


@pytest.mark.parametrize("content", ["[]", "{}", '{"provenance": 3}'])
def test_a_file_that_names_no_workflow_is_refused(tmp_path, content):
    (file := tmp_path / "other.json").write_text(content)
    with pytest.raises(InputError, match=r"has no provenance\.workflow_uuid"):
        load_workflow(str(file), ["screen"])
