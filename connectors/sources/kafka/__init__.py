"""The `kafka` source: a topic, read as a member of a consumer group."""
