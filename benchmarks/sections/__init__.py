"""The sections of run.py. Each is a function that adds rows to a `Table`, in an empty folder."""
