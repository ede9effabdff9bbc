"""A depot with no meter on any tank, which knows its movements from tickets."""
