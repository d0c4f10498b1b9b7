"""Making and storing runs.

The `runner` looks each of its `specs` up in the `store`, and gives the others to one of the `executors`. That sends
them through a `worker_process` to a `worker`. `loading` turns a name such as "mine.py:Mine" into a solver. Its
`user_code` is a copy of all the files that `imports` finds, which goes into the key and travels with the run.
"""
