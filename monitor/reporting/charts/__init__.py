"""Plots and page parts, shared by report.html and the console. Private."""
