"""What the XML formats of models take from their elements in the same way."""

from biowarp.files.xml_tree import Element
from biowarp.inference.formats.draft import Draft, Table
from biowarp.inference.formats.scanner import NumberError, numbers


def only(element: Element, tag: str, draft: Draft, owner: str) -> Element:
    found = element.all(tag.lower())
    if len(found) != 1:
        line = found[1].line if found else element.line
        raise draft.error(line, f"{owner} needs one <{tag}>, but has {len(found) or 'none'}")
    return found[0]


def listed_table(element: Element, scope: tuple[int, ...], draft: Draft) -> Table:
    """The numbers in the element's text, of whatever count."""
    try:
        return Table(scope, numbers(element.text.split()), element.line, element.word_line)
    except NumberError as error:
        line = element.word_line(error.index)
        raise draft.error(line, f"in {draft.title(scope)}, {error}") from None
