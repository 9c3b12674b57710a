"""The class record: one class's work, reports and marks for one assignment.

`record.ClassRecord` is the way in, for every command and route. It stores a `state` in a `folder`,
gets each mark from `final_mark`, and gives the marks out as `exports` or in a `push`.
"""
