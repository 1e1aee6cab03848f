"""The protocols. They touch nothing but a port."""
