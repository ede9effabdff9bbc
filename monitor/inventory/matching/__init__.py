"""Each movement as the gauge saw it, beside its tickets. docs/movements.md has the rules."""
