"""Integer golden models: what the RTL must equal bit for bit."""
