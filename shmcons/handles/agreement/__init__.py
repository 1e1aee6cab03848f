"""Agreement by name: the handle, its block's plan, and readers of that block."""
