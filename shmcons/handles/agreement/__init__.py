"""Agreement on a value by name.

handle     Agreement and decide
decision   what a call returns
plan       a block's settings, and the registers that follow from them
reader     the quick path of a call that comes after the decision
state      describing a block, for `inspect`
"""
