"""Sphinx's settings. `make docs` builds the site from the Markdown pages in docs/."""

import sys
from pathlib import Path

import shrinkage

sys.path.insert(0, str(Path(__file__).parent))

project = "shrinkage"
release = shrinkage.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon", "reference"]

# Headings get the anchors that they have on GitHub, so one link serves both.
myst_heading_anchors = 3
smartquotes = False  # It would turn the two dashes of an option into one.

default_role = "code"
autodoc_typehints = "none"
autodoc_member_order = "groupwise"
# Several names may share one text, which these settings allow.
napoleon_use_param = False
napoleon_custom_sections = [("Attributes", "params_style")]
toc_object_entries_show_parents = "hide"

html_theme = "furo"
html_title = f"shrinkage {release}"
html_copy_source = html_show_copyright = False
html_static_path = ["static"]
html_css_files = ["manual.css"]
