"""Reading an output folder's record, or making one from what the folder holds. Writes nothing."""

from pydantic import ValidationError

from grader.batch.first_release import from_first_release
from grader.batch.record import Record
from grader.batch.store import Store
from grader.errors import UserError


def open_record(store: Store) -> Record:
    try:
        record = Record.model_validate_json(store.record.read_bytes())
    except (FileNotFoundError, NotADirectoryError):
        return from_first_release(store)
    except ValidationError:
        raise UserError(
            f"{store.record} is damaged, or is from a later qgrade. Restore it, or remove it and "
            "run the batch again with its --assignment: the reports and overrides are kept."
        ) from None
    record.drop_deleted(store)
    if not (record.students or record.has_download or record.written):
        record.assignment = None
    if not record.has_download:
        record.adopt_reports(store)
    return record
