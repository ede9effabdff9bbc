"""A terminal with what real ones have: capacity tables, water, layers, weather and imperfect meters."""
