"""From what the stages found to incidents: one for each cause, named for it. Private."""
