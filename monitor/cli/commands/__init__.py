"""One module a command. Each imports its work inside the command, so that `--help` is instant. Private."""
