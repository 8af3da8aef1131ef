"""Where the rows are stored. No other layer tests for a type of storage."""
