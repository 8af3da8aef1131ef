"""Judge the fits on held-out rows: scores, intervals and notices."""
