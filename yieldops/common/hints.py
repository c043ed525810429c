"""Messages that read one way on the command line and another on a page, where options become controls."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Self

COLUMN, MEANING = "column", "meaning"


@dataclass(frozen=True)
class Question:
    """An import option that would settle a refusal, or change what a note reports."""

    option: str
    """Its name in `ReadOptions` or `ImportChoices`, or `column`, `meaning`, `scale` or `new_field`."""
    subject: str = ""
    """Which one: the plain name for `column` and `scale`, the header for `meaning` and `where`, the
    allowance for `allow`."""
    choices: tuple[str, ...] = ()
    """The answers that this file permits, where it limits them."""


class Message(str):
    """The command line's text, with a page's text and the questions that it raises.

    Joining messages and text with `+` keeps all three. An f-string keeps only the first.
    """

    page: str
    questions: tuple[Question, ...]

    def __new__(cls, text: str, page: str = "", questions: tuple[Question, ...] = ()) -> Self:
        message = super().__new__(cls, text)
        message.page, message.questions = page, questions
        return message

    @classmethod
    def of(cls, source: str | Exception) -> "Message":
        """Any text, or an error's, as a message."""
        text = source.args[0] if isinstance(source, Exception) and len(source.args) == 1 else source
        return text if isinstance(text, Message) else cls(str(source), str(source))

    def __add__(self, text: str) -> "Message":
        other = Message.of(text)
        return Message(f"{self}{other}", self.page + other.page, self.questions + other.questions)

    def __radd__(self, text: str) -> "Message":
        return Message.of(text) + self

    def with_headers(self, headers: Iterable[object]) -> "Message":
        """Offer a table's headers wherever a column is asked for."""
        offered = tuple(map(str, headers))
        questions = tuple(
            replace(each, choices=offered) if each.option == COLUMN and not each.choices else each
            for each in self.questions
        )
        return Message(self, self.page, questions)


def hint(text: str, *asked: Question | str, page: str = "") -> Message:
    """The part of a message that names options or commands. A page shows `page`, and asks the questions."""
    return Message(text, page, tuple(Question(each) if isinstance(each, str) else each for each in asked))


def page_text(source: str | Exception) -> str:
    """A message or an error in a page's words."""
    return Message.of(source).page


def which_column(name: str) -> Question:
    """Which column holds `name`, if any does."""
    return Question(COLUMN, name)


def what_column(header: str, *names: str) -> Question:
    """Which of these plain names, each with its unit of measure, a header stands for."""
    return Question(MEANING, header, names)
