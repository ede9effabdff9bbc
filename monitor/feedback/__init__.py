"""Learning from operators' verdicts: which incidents are nuisances, and what was missed. Private."""
