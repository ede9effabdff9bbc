"""The second judgement: each pool's stock against its tickets. docs/tickets.md has the method."""
