"""The `sql` source: a table or query in the plant's database."""
