"""Names of people, groups and files: how they are compared, and made safe to save under."""

import re
import unicodedata
from collections.abc import Container

MAX_NAME_BYTES = 200  # a file's name may have 255


def fold(text: str) -> str:
    """Equal for texts that differ only in case, spacing or how accents are composed."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def composed(text: str) -> str:
    """With accents as a keyboard types them. macOS keeps them apart from their letters."""
    return unicodedata.normalize("NFC", text)


def words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", fold(name))


def name_key(name: str) -> str:
    """Equal for "Vell, Tamsin" and "Tamsin Vell"."""
    return " ".join(sorted(words(name)))


def group_key(name: str) -> str:
    """Equal for "O'B & co" and "OB amp; co", which is what a file's name makes of it."""
    return " ".join(words(re.sub(r"""(?:amp|lt|gt|quot);|[&<>"`|':\\/]""", "", name)))


def file_name(name: str) -> str:
    """`name`, changed as little as it takes to be a visible file's on any system."""
    name = composed(name)
    safe = re.sub(r'[\\/:*?"<>|]|^\.', "_", "".join(c if c.isprintable() else "_" for c in name))
    return safe.encode()[:MAX_NAME_BYTES].decode(errors="ignore").strip() or "_"


def free_name(name: str, taken: Container[str]) -> str:
    """A file's name that stays apart even where letter case does not count. `taken` is folded."""
    free = base = file_name(name)
    number = 1
    while fold(free) in taken:
        number += 1
        free = f"{base}~{number}"
    return free
