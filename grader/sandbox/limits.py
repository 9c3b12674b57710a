"""What a submission may use."""

from pydantic import BaseModel, ConfigDict, Field

LEAST_MEMORY_MB = 640


class Limits(BaseModel):
    """The `[limits]` table of assignment.toml."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    memory_mb: int = Field(
        default=1024,
        ge=LEAST_MEMORY_MB,
        le=1 << 20,
        description="Address space of the student's process. NumPy and Numba take about half.",
    )
    deadline_seconds: float = Field(
        default=600,
        gt=0,
        le=86_400,
        description="Wall time for one request to the sandbox. An overrun is a grader-error.",
    )
