"""The demo: a simulated terminal, monitored in a folder of its own. Private."""
