# Compiled, since every call of `decide` reads its header anew.
