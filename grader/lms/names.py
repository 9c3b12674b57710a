"""Compare the names of people and groups, and turn names into safe file names."""

import re
import unicodedata
from collections.abc import Container

MAX_NAME_BYTES = 200  # leaves room for a suffix, since file systems allow 255


def fold(text: str) -> str:
    """Normalise letter case, spacing and accents, so that texts can be compared."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def composed(text: str) -> str:
    """Join accents to their letters. macOS stores them separately in file names."""
    return unicodedata.normalize("NFC", text)


def words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", fold(name))


def name_key(name: str) -> str:
    """Return a key that is the same for "Vell, Tamsin" and "Tamsin Vell"."""
    return " ".join(sorted(words(name)))


def letters(name: str) -> list[str]:
    """Return a key that is the same for "Tamsin Vell" and Canvas's "velltamsin"."""
    return sorted("".join(words(name)))


def group_key(name: str) -> str:
    """Return a key that is the same for "O'B & co" and Moodle's file name "OB amp; co"."""
    return " ".join(words(re.sub(r"""(?:amp|lt|gt|quot);|[&<>"`|':\\/]""", "", name)))


def file_name(name: str) -> str:
    """Change `name` as little as needed to make a valid, visible file name on any system."""
    name = composed(name)
    safe = re.sub(r'[\\/:*?"<>|]|^\.', "_", "".join(c if c.isprintable() else "_" for c in name))
    return safe.encode()[:MAX_NAME_BYTES].decode(errors="ignore").strip() or "_"


def free_name(name: str, taken: Container[str]) -> str:
    """Return a file name whose folded form is not in `taken`, adding a number if needed."""
    free = base = file_name(name)
    number = 1
    while fold(free) in taken:
        number += 1
        free = f"{base}~{number}"
    return free
