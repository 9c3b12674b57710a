"""The limits on what a submission may use."""

from pydantic import ConfigDict, Field

from grader.model import Section, optional

LEAST_MEMORY_MB = 640


class Limits(Section):
    """The `[limits]` table of assignment.toml."""

    # Validated, the default of 600 would be 600.0, which changes stored fingerprints.
    model_config = ConfigDict(validate_default=False)

    memory_mb: int = Field(
        default=1024,
        ge=LEAST_MEMORY_MB,
        le=1 << 20,
        description="Address space of the student's process. NumPy and Numba take about half.",
    )
    folder_mb: int = optional(200, ge=20, le=1 << 14, description="Size of the working folder.")
    deadline_seconds: float = Field(
        default=600,
        gt=0,
        le=86_400,
        description="Wall time for one request to the sandbox. An overrun is a grader-error.",
    )
