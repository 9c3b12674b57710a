"""qgrade's part of a comment in an LMS. It is marked, so that a regrade leaves the rest alone."""

import html
import re
from typing import NamedTuple

COMMENT_START, COMMENT_END = "Automatic feedback:", "End of automatic feedback."
_MARK = re.compile(r"Automatic\s+feedback:|End\s+of\s+automatic\s+feedback\.")  # however spaced


class Comment(NamedTuple):
    """Each part is HTML. Where ours is yet to be added, the others leave a gap for it."""

    before: str  # a person's words
    ours: str
    after: str  # a person's too

    @property
    def has_persons_words(self) -> bool:
        return bool(self.before or self.after)

    def replacing_ours(self, ours: str) -> str:
        return self.before + ours + self.after


def marked(text: str) -> str:
    """Between the two marks. A mark that the text quotes is hyphenated, so that it is none."""
    quoted = _MARK.sub(lambda mark: "-".join(mark[0].split()), text.strip())
    return f"{COMMENT_START}\n{quoted}\n{COMMENT_END}"


def split_comment(comment: str) -> Comment:
    """Only what has both marks is ours. Where a person deleted one, they may have written too."""
    up_to_last_end = comment.rpartition(COMMENT_END)[0]
    start = up_to_last_end.rfind(COMMENT_START)
    if start < 0 and (COMMENT_START in comment or COMMENT_END in comment):
        return Comment("", "", f"<br><br>{comment}")  # Moodle shows the top: not an old score
    if start < 0:
        return Comment(f"{comment}<br><br>" if comment.strip() else "", "", "")
    end = comment.index(COMMENT_END, start) + len(COMMENT_END)
    return Comment(comment[:start], comment[start:end], comment[end:])


def as_html(text: str) -> str:
    return "<br>".join(html.escape(text, quote=False).splitlines())
