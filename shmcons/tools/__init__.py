"""A folder for each tool, with its result and its view. No tool imports another."""
