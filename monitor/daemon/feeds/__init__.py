"""From the sources to the pipeline."""
