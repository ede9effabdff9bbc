"""The daemon as a process, with its threads, signals and signs of life."""
