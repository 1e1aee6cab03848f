# Compiled, so that a finaliser runs no bytecode.
