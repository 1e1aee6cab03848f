# light.pyx is all C from the fork on; light.py documents it.
