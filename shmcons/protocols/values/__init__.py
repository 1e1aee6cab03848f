"""Agreement on values."""
