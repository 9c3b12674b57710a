"""The class record: one class's work, reports and marks for one assignment.

`record.ClassRecord` is the way in, for every command and route. It keeps its inputs with
`storage`, gets each mark from `marking`, and writes the files of `exports`.
"""
