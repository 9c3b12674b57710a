"""Mark qgrade's part of an LMS comment, so that a regrade can replace it and keep the rest."""

import html
import re
from typing import NamedTuple

COMMENT_START, COMMENT_END = "Automatic feedback:", "End of automatic feedback."
_MARK = re.compile(r"Automatic\s+feedback:|End\s+of\s+automatic\s+feedback\.")


class Comment(NamedTuple):
    """An HTML comment in three parts. `ours` is empty if qgrade has not yet written to it."""

    before: str  # written by a person
    ours: str
    after: str  # written by a person

    @property
    def has_persons_words(self) -> bool:
        return bool(self.before or self.after)

    def replacing_ours(self, ours: str) -> str:
        return self.before + ours + self.after


def marked(text: str) -> str:
    """Put `text` between the two marker lines. A marker inside the text is hyphenated."""
    quoted = _MARK.sub(lambda mark: "-".join(mark[0].split()), text.strip())
    return f"{COMMENT_START}\n{quoted}\n{COMMENT_END}"


def split_comment(comment: str) -> Comment:
    """Find qgrade's part of a comment. If a marker was deleted, all of it counts as a person's."""
    up_to_last_end = comment.rpartition(COMMENT_END)[0]
    start = up_to_last_end.rfind(COMMENT_START)
    if start < 0 and (COMMENT_START in comment or COMMENT_END in comment):
        return Comment("", "", f"<br><br>{comment}")  # put the new score first
    if start < 0:
        return Comment(f"{comment}<br><br>" if comment.strip() else "", "", "")
    end = comment.index(COMMENT_END, start) + len(COMMENT_END)
    return Comment(comment[:start], comment[start:end], comment[end:])


def as_html(text: str) -> str:
    return re.sub(r"\r\n?|\n", "<br>", html.escape(text.rstrip("\r\n"), quote=False))
