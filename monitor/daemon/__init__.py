"""`tankwatch run`: from the sources, through the core, to the store and out again. Private."""
