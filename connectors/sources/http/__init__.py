"""The `http` source: a web address that answers with readings."""
