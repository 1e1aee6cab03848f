"""The command line: a thin file for each command, and the views of named blocks."""
