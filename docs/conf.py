"""Sphinx's settings. The source folder is the repository's root, so that links work in a repository browser too."""

import atexit
import os
import shutil
import sys
import tempfile
from pathlib import Path

import aiida_lupine

# The notebook must not write into the profile of whoever builds the site.
os.environ["AIIDA_PATH"] = _profile_folder = tempfile.mkdtemp(prefix="lupine-docs-")
atexit.register(shutil.rmtree, _profile_folder, ignore_errors=True)
sys.path.insert(0, str(Path(__file__).parent))

project = "aiida-lupine"
release = aiida_lupine.__version__
copyright = "The aiida-lupine contributors"
extensions = ["myst_nb", "sphinx.ext.autodoc", "sphinx.ext.napoleon", "sphinx_click", "key_tables"]

root_doc = "docs/index"
include_patterns = ["README.md", "CONTRIBUTING.md", "CHANGELOG.md", "docs/**"]
exclude_patterns = [".*", "**/.*", "build", "results"]
html_theme = "furo"

default_role = "literal"  # Docstrings write `code` as Markdown does.
autodoc_typehints = "none"
add_module_names = True
toc_object_entries_show_parents = "domain"
myst_enable_extensions = ["dollarmath"]
myst_heading_anchors = 3
nb_execution_mode = "force"
nb_execution_in_temp = True
nb_execution_raise_on_error = True
nb_execution_timeout = 600
nb_output_stderr = "remove"


def setup(app):
    from pygments.lexers.shell import BashLexer

    app.add_lexer("console", BashLexer)  # The blocks hold commands alone, with no prompt.
