"""What `Model` and `Comparison` share for display."""


class Reported:
    """A result that the report layer can draw."""
