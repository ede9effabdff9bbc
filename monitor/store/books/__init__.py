"""Months that a person has closed, and their revisions."""
