"""What operators did and said: acknowledgements, shelvings, verdicts and the audit trail."""
