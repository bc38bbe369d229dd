"""What `lanner report` shows, and the page that shows it."""
