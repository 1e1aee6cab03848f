"""From a protocol's name, or a user's class, to the Setup that a driver runs."""
