"""The port through which protocols reach shared memory, and the names of its registers."""
