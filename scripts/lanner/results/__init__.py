"""What the API returns, and `--json` prints."""
