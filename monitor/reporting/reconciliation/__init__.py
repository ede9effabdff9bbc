"""Daily and monthly reconciliation of each tank's stock. Private."""
