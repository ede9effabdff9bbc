"""Where readings come from, one source a file. Private."""
