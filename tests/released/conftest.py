from tests.batch.conftest import me  # noqa: F401
