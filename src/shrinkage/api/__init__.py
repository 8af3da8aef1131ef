"""The table front as users call it: `fit`, `compare`, `load`, and results that can report."""
