"""`sweep`: many runs into a table that can be resumed, and its plots.

In the order to read it:
    run.py          the library call
    points.py       the list of runs, and carrying them out
    table.py        the file, and which of its rows are reused; source_hash.py tells if their code changed
    sheets.py       CSV and JSON, kept as the user left them; folder_lock.py takes turns to write them
    medians.py, view.py   the summary, on the screen and as plots
"""
