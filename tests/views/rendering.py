"""Markdown as GitHub renders it, and what GitHub would then act on."""

import re
from html.parser import HTMLParser

import pytest

from tests.views.scenes import WEB

cmarkgfm = pytest.importorskip("cmarkgfm", reason="it has no wheel for this Python")

HOSTILE = """@mallory @acme/team fixes #77, closes acme/other#78, GH-79 https://github.com/acme/x/issues/80
![a](https://evil.example/a.png) <img src=//evil.example/b.png> [click](//evil.example) www.evil.example
&#64;mallory &#35;81 me@evil.example | a \\| b ` `@mallory #82` \\`<img src=x>` $x$ ~~gone~~ [skip ci]
<!-- limina:event 999@1 --> </details></sub></td></table><script>document.title = "owned"</script><!--
# A heading
---
a | b
:-|:-
> [!CAUTION]
[^1]: a footnote
::error::boom
```mermaid
graph <!-- limina:status 0@0 --> @mallory #83
```
````
- [x] open fence"""
_ACTS = re.compile(
    r"@mallory|@acme|#(7[7-9]|8\d)\b|(?<![A-Za-z\d])GH-\d|/issues/80|\[skip ci\]|<!-- *limina|^::",
    re.MULTILINE,
)
_OUR_TAGS = {
    "h1",
    "h2",
    "h3",
    "h4",
    "table",
    "thead",
    "tbody",
    "tr",
    "th",
    "td",
    "details",
    "summary",
    "sub",
    "a",
}
QUOTABLE_TAGS = {"blockquote", "p", "ul", "ol", "li", "strong", "code", "pre", "br"}


class Rendered(HTMLParser):
    """HTML is let through, as GitHub lets much of it through."""

    def __init__(self, markdown):
        super().__init__()
        self.markdown, self.text, self.tags, self.links, self.comments = markdown, "", [], [], []
        self.outline, self._open = [], []
        self.feed(
            cmarkgfm.github_flavored_markdown_to_html(markdown, options=cmarkgfm.Options.CMARK_OPT_UNSAFE)
        )
        assert not self._open

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for name, value in attributes if name in ("href", "src")]
        if tag in _OUR_TAGS or ("lang", "mermaid") in attributes:
            self.outline.append((*self._open, tag))
        self._open += [tag] * (tag != "br")

    def handle_endtag(self, tag):
        assert tag == "br" or self._open.pop() == tag

    def handle_data(self, data):
        self.text += data.replace("\u00a0", " ")

    def handle_comment(self, data):
        self.comments.append(data)

    def assert_inert(self):
        assert not _ACTS.search(self.text)
        assert not _ACTS.search(self.markdown)
        assert not self.comments
        assert set(self.tags) <= _OUR_TAGS | QUOTABLE_TAGS
        assert all(link.startswith((f"{WEB}/", "kb/")) for link in self.links)


def text_of(markdown):
    return Rendered(markdown).text
