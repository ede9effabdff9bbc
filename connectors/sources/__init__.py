"""Where readings come from, one source a folder. Private."""
