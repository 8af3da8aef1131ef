"""Arguments in, text out."""

from shrinkage.cli.commands import main

__all__ = ["main"]
