"""Shows results to people: as text, as plots, and as an HTML page.

In reading order:

text.py       makes users' text safe to print; plain tables and JSON
terminal.py   tables and progress bars, through rich
listing.py    a run's steps as text, each in a phrase
recording.py  a counterexample or a replay file, as users get it
viewable.py   `to_html` and display in a notebook
canvas.py     matplotlib's figures, and saving them
grids.py      a region's rows and columns in a heat map
page/         the HTML page
"""
