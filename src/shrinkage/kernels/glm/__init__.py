"""The parts of a proximal Newton step that are done for each of several fits in turn."""
