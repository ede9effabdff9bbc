"""The folder of results that `replay` and `scan` write. Private."""
