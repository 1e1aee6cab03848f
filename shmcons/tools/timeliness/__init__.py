"""`timeliness`: watches a group of real monitors through kills, stops and delays."""
