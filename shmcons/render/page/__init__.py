"""A run as one HTML page that needs no server and no network (docs/simulator.md).

Python works out the data, and the scripts only show it. In reading order:

document.py   joins page.html, page.css, the scripts and the data into one file
recorded.py   the page of a counterexample or a replay file
steps.py      the data of the steps view; locks.py, that of its locks
heat.py       the data of the heat map

player.js     the buttons, keys and slider, which drive either view; marks.js, the marks under the slider
steps.js      the steps view: its lanes; panels.js, what stands beside them; history.js, the operations
heat.js       the heat map: its queues and its curve; maps.js, the regions
elements.js   what all of them share; list.js, a long scrolling list
"""
