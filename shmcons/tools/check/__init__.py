"""`check` and `explore`: they run the exhaustive searches, and give their verdicts.

choice.py           which algorithms to check, at which sizes
run.py              `check`: searches each under each memory model, and gathers the results
explore.py          `explore`: the same for a few plain functions, with every outcome
counterexample.py   a search's trace as a recording
reasons.py          what is added to the reason for a violation: its likely cause, and where fences go
result.py, view.py  a result as data, and as text or a page
"""
