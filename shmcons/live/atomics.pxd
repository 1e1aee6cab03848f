# The read-modify-writes have a module of their own, above the protocols, which therefore cannot reach them.
