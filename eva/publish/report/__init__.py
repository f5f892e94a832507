"""The report: its tables and charts, in the terminal and as a page."""
