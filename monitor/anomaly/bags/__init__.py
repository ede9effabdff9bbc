"""Structuring: a reading's fields, grouped into a bag of instances. Private."""
