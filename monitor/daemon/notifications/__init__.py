"""Tell people of incidents: routing into the outbox, and sending from it."""
