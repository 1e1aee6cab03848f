"""One run, real or simulated: from its arguments to its report, and the report's views.

In the order to read it:
    simulate.py, run.py   the two library calls
    plan.py      who takes part, and which faults strike; inputs.py reads what they propose
    report.py    judges and measures the outcome; facts.py has the report's fields
    view.py, plot.py, page.py   the report on the screen, as a picture, and as a page
"""
