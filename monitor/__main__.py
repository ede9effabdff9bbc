"""`python -m monitor` is the `tankwatch` command."""

from monitor.cli import main

main()
