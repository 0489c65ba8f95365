"""The charts of the docs. Each module's `draw` makes one from a folder of results."""
