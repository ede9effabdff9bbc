"""A simulated terminal, and the demo that monitors it. Private."""
