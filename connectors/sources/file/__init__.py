"""The `file` source: a file that grows, or a folder that exports arrive in."""
