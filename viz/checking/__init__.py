"""Testing the engine that a student wrote.

`subject` drives the student's class and `trials` runs one small circuit on it and on ours.
`examination` chooses the circuits, `blame` finds the line of source, and `check_engine` reports.
`submissions` and `worker` do that for a folder of files.
"""
