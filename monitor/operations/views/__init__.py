"""What the API and `--format json` return. These names are public: add to them, but rename nothing."""
