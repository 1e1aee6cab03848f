"""δ-timeliness, after Delporte-Gallet, Devismes and Fauconnier (SSS 2010).

Nothing here has a clock or does I/O. Callers pass the time, as a positive whole number in any one unit.
Every word has one writer, and only the order of one process's stores, and of its loads, is relied on.
"""
