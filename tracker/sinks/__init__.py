"""Where results go: tables, crops, the overlay, the report, the window and the feeds."""
