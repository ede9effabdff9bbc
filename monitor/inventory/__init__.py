"""The temperature-corrected stock balance of one tank, and the tests on it. Private."""
