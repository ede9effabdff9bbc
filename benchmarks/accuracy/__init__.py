"""How well tankwatch judges, with its default settings, on simulated terminals and on public data."""
