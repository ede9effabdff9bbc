"""`tankwatch check`: what a config would do, found out without doing it."""
