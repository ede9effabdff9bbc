"""From evidence to incidents: one for each cause, named for it. Private."""
