"""Ways out of a table model: frames, explanations, SQL, and scores on new rows."""
