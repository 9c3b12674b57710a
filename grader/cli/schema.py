"""`qgrade schema`."""

import json
from typing import Annotated

import typer


def schema(
    student: Annotated[bool, typer.Option("--student", help="Of the student's version.")] = False,
) -> None:
    """Print the JSON Schema of a report."""
    from grader.report.models import Report
    from grader.report.student import StudentReport

    model = StudentReport if student else Report
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    typer.echo(json.dumps(dialect | model.model_json_schema(), indent=2))
