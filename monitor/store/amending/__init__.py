"""Readings that came late or were corrected, and how far each has been judged anew."""
