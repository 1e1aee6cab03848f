"""Agreement on values: once, by reduction to bits, and again and again, in the cell."""
