"""docs/messages quotes only messages that exist, and every refusal."""

import ast
import re
from functools import cache

from cordseg import RefusedError
from Testing.cli.reference import DOCS

SOURCES = ("cordseg", "CervicalCordSeg", "DTICordSeg")
REFUSALS = {kind.__name__ for kind in (RefusedError, *RefusedError.__subclasses__())}


def text_of(node):
    """A string as written, with a mark for each value that is put in; empty for any other node."""
    if isinstance(node, ast.JoinedStr):
        return "".join(text_of(part) or "{}" for part in node.values)
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else ""


@cache
def nodes():
    paths = [path for folder in SOURCES for path in (DOCS.parent / folder).rglob("*.py")]
    return [node for path in paths for node in ast.walk(ast.parse(path.read_bytes()))]


def quotations():
    found = re.findall("“(.*?)”", "\n".join(page.read_text(encoding="utf-8") for page in DOCS.glob("messages/*.md")))
    return {text: re.compile(".*".join(re.escape(part.strip()) for part in text.split("…"))) for text in found}


def test_every_quotation_is_from_a_message():
    messages = "\n".join(filter(None, map(text_of, nodes())))
    assert [text for text, pattern in quotations().items() if not pattern.search(messages)] == []


def test_every_refusal_is_quoted():
    calls = [node for node in nodes() if isinstance(node, ast.Call) and getattr(node.func, "id", "") in REFUSALS]
    sentences = [text for call in calls if len(re.findall(r"[a-z]+", text := text_of(call.args[0]))) > 3]
    patterns = quotations().values()
    assert len(sentences) > 50
    assert [text for text in sentences if not any(pattern.search(text) for pattern in patterns)] == []
