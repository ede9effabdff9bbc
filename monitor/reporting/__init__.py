"""What people read: reconciliations, plots and the folder of results. Private."""
