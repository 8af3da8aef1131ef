"""Write the reference pages from the installed package, and link each public name to its page.

Docstrings are completed at import, so they are read from the live objects and not from the source.
"""

import inspect
import io
import re
import shutil
from pathlib import Path
from textwrap import indent

from docutils import nodes
from rich.console import Console
from sphinx.addnodes import pending_xref

import shrinkage
from shrinkage.cli.commands import app as command
from shrinkage.tables import Options

OBJECTS = {f"shrinkage.{name}": getattr(shrinkage, name) for name in shrinkage.__all__}
OBJECTS["shrinkage.tables.Options"] = Options
# In the pages these words mostly mean a command, a method or an argument.
AMBIGUOUS = {"fit", "compare", "load", "plots"}
CONTENTS = ".. toctree::\n   :glob:\n   :maxdepth: 1\n\n   python/*\n"
# Code between backticks, which is left alone, or else a character to escape.
MARKUP = re.compile(r"(`[^`]*`)|([|*]|_\b)")


def write_pages(app):
    folder = Path(app.srcdir, "reference")
    shutil.rmtree(folder, ignore_errors=True)
    (folder / "python").mkdir(parents=True)
    for name, value in OBJECTS.items():
        title = name.rpartition(".")[2]
        page = folder / "python" / f"{title.lower()}.rst"
        page.write_text(_heading(title) + _directive(name, value), "utf-8")
    (folder / "python.rst").write_text(_heading("Python reference") + CONTENTS)
    names = [name for name in command if not name.startswith("-")]
    sections = [_heading(name, "-") + _help(name) for name in names]
    (folder / "command.rst").write_text(_heading("Command reference") + "".join(sections), "utf-8")
    (folder / "changelog.md").write_text(
        "```{include} ../../CHANGELOG.md\n:relative-docs: docs/\n```\n"
    )


def _heading(title, rule="="):
    return f"{title}\n{rule * len(title)}\n\n"


def _directive(name, value):
    if inspect.ismodule(value):
        return f".. automodule:: {name}\n   :members:\n"
    if inspect.isclass(value):
        return f".. autoclass:: {name}\n   :members:\n   :inherited-members: BaseException\n"
    return f".. autofunction:: {name}\n"


def _help(name):
    text = io.StringIO()
    command.help_print([name], console=Console(file=text, width=88))
    return f".. code-block:: text\n\n{indent(text.getvalue(), '   ')}\n"


def skip_foreign(app, what, name, value, skip, options):
    """scikit-learn documents its own methods, and a class's `path` has the page of `enet_path`."""
    is_foreign = str(getattr(value, "__module__", "")).startswith("sklearn")
    return is_foreign or (what == "class" and name == "path") or None


def escape_markup(app, what, name, value, options, lines):
    """In a docstring |b| is a norm and coef_ is a name. reStructuredText takes both for markup."""
    in_example = False
    for i, line in enumerate(lines):
        in_example = line.lstrip().startswith(">>>") or (in_example and bool(line))
        if not in_example:
            lines[i] = MARKUP.sub(lambda found: found[1] or f"\\{found[2]}", line)


def link_names(app, document):
    for literal in list(document.findall(nodes.literal)):
        name = re.match(r"(?:shrinkage\.)?([\w.]*)(?:\(.*)?$|", literal.astext())[1]
        is_public = name and name.partition(".")[0] in shrinkage.__all__
        is_clear = name not in AMBIGUOUS or app.env.docname == "api"
        is_free = not isinstance(literal.parent, nodes.title | nodes.reference | pending_xref)
        if is_public and is_clear and is_free:
            link = pending_xref(refdomain="py", reftype="obj", reftarget=f"shrinkage.{name}")
            literal.replace_self(link)
            link += literal


def setup(app):
    app.connect("builder-inited", write_pages)
    app.connect("autodoc-skip-member", skip_foreign)
    app.connect("autodoc-process-docstring", escape_markup, priority=400)  # Before Napoleon.
    app.connect("doctree-read", link_names)
