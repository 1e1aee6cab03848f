"""What programs hold: Consensus, Agreement, Cell, Lease, `once` and Monitor; and a survey of their blocks."""
