"""Movements and their tickets."""
