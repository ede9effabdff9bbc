"""From rows to tickets."""
