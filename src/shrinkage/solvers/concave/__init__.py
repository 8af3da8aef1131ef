"""MCP and SCAD, whose local minimum is followed down from the alpha at which the model is empty."""
