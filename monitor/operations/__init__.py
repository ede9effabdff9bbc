"""What operators see and do, written once for the pages, the API and the command line. Private."""
