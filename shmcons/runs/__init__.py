"""One run, real or simulated: from its arguments to its report, and the report's views."""
