"""From tables of cells to clean readings. Private."""
