"""The class record: one class's work, reports and marks for one assignment.

`record.ClassRecord` is the way in, for every command and route. It keeps a `state.State` in a
`folder.OutputFolder`, gets each mark from `final_mark`, and builds its exports with `export`.
"""
