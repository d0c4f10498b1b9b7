"""Studies, from a TOML file to a folder of results. Start at `running`.

`study_file` reads a file whole, by the `schema` and with the modules whose names end in `_entries` and `_keys`. Then
come `tuning`, the reported runs in `comparing` and `race`, and the claims in `judging`.
"""
