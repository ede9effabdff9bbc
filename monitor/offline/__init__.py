"""`replay` and `scan`: from a file of readings to a folder of results. Private."""
