"""Who is asking: logins, passwords, sessions and tokens."""
