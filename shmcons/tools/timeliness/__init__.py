"""`timeliness`: puts a group of real monitors through kills, stops and delays.

group   the processes, and their reports of what they see
run     applying a script of faults, and timing each recovery
view    the text and the JSON
plot    the picture
"""
