"""From single values to readings."""
