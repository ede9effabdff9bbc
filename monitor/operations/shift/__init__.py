"""The handover, and the figures of the alarm system."""
