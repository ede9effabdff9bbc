"""From a delivery of readings, through their models, to what is committed."""
