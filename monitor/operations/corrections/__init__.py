"""Readings that a person strikes or corrects."""
