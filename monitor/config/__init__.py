"""The site's YAML config: its models and its strict loader. Private."""
