"""What has been learned from verdicts."""
