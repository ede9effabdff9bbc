"""`tankwatch run`: from the sources, through the engine, to the store and out again. Private."""
