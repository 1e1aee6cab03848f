"""`doctor`: tries this machine's memory ordering and limits."""
