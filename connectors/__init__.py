"""The outside world: sources, file and message formats, and sinks. Private."""
