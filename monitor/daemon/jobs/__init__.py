"""What the daemon does on a schedule."""
