"""What every view is made of: text, tables, plots, listings of steps and the HTML page."""
