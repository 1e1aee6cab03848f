"""A block's life: header, creation, attachment, seats and removal."""
