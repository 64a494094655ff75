"""Taking secrets out of all text that leaves a run."""

import base64
import json
import re
import threading
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from urllib.parse import quote, quote_plus

MASK = "[redacted]"
SHORTEST_SECRET = 4  # masking less would wreck ordinary text, and hide nothing that cannot be guessed

Span = tuple[int, int]

# One pattern for each literal prefix: `re` skips to a prefix far faster than it tries alternatives.
_SHAPES = (
    rb"gh(?:s_\d+_[\w.-]{30,2000}(?<!\.)|[pousr]_(?![xX]{8})[A-Za-z0-9]{36,255})",
    rb"github_pat_(?![xX]{8})[A-Za-z0-9]{22}_\w{40,255}",
    rb"sk-(?:ant-[a-z]{3,5}\d\d-|(?:proj|svcacct|admin)-(?=[\w-]{0,40}[A-Z]))(?![xX]{8})[\w-]{32,400}",
    rb"sk-(?=[a-z0-9]{0,40}[A-Z])(?![xX]{8})[A-Za-z0-9]{48}(?![A-Za-z0-9])",
)
# What wrapping, indenting, diffing and escaping add to a value, and where the base64 alphabets differ.
_LAYOUT = b" \t\r\n+-/_\\%"
_JSON_SCALAR = rb'"((?:[^"\\\n]++|\\.)*+)"|[^\s,:\[\]{}"]+'


@dataclass(frozen=True)
class _Form:
    """One spelling of a secret. Its first or last `least` bytes are enough to give it away."""

    value: bytes
    least: int
    folded: bool

    def spans(self, text: bytes) -> Iterator[Span]:
        value, least = self.value, self.least
        for start in _places(value[:least], text):
            yield start, start + _shared(value, text[start : start + len(value)])
        for start in _places(value[-least:], text) if least < len(value) else ():
            end = start + least
            yield end - _shared(value[::-1], text[max(0, end - len(value)) : end][::-1]), end


class Redactor:
    """Masks the values that it was given, in their common encodings, and well-known kinds of token."""

    def __init__(self, secrets: Iterable[str] = ()) -> None:
        self._forms: frozenset[_Form] = frozenset()
        self._lock = threading.Lock()
        for secret in secrets:
            self.add(secret)

    def add(self, secret: str) -> None:
        forms = {form for part in _parts(secret) for form in _forms(part)}
        with self._lock:
            self._forms |= forms

    def text(self, text: str) -> str:
        return self.data(_bytes(text)).decode(errors="surrogatepass")

    def data(self, data: bytes) -> bytes:
        """JSON and JSON Lines stay valid."""
        spans = self._spans(data)
        return _mask_json(data, spans) if spans and _is_json(data) else _mask(data, spans)

    def finds(self, content: bytes | str) -> bool:
        return bool(self._spans(_bytes(content) if isinstance(content, str) else content))

    def stream(self) -> "RedactedStream":
        return RedactedStream(self)

    def _spans(self, data: bytes) -> list[Span]:
        forms = self._forms
        spans = [match.span() for shape in _SHAPES for match in re.finditer(shape, data)]
        spans += (span for form in forms if not form.folded for span in form.spans(data))
        if forms:
            blanked = data.replace(b"\\n", b"  ").replace(b"\\r", b"  ")
            folded = _fold(blanked)
            found = _merged(span for form in forms if form.folded for span in form.spans(folded))
            spans += _unfolded(blanked, found)
        return _merged(spans)


class RedactedStream:
    """Output that arrives in chunks: `feed` each one, then `finish`. Both return what is safe to show.

    The last few kilobytes are held back, since they could be the start of a secret.
    """

    def __init__(self, redactor: Redactor) -> None:
        self._redactor = redactor
        self._held = b""

    def feed(self, chunk: bytes) -> bytes:
        self._held += chunk
        margin = 512 + 2 * max((len(form.value) for form in self._redactor._forms), default=0)
        if len(self._held) < 2 * margin:
            return b""
        spans, cut = self._redactor._spans(self._held), len(self._held) - margin
        cut = next((start for start, end in spans if start < cut < end), cut)
        ready, self._held = self._held[:cut], self._held[cut:]
        return _mask(ready, [span for span in spans if span[1] <= cut])

    def finish(self) -> bytes:
        rest, self._held = self._held, b""
        return _mask(rest, self._redactor._spans(rest))


def _parts(secret: str) -> set[str]:
    """A value, and what would be secret on its own: a URL's password, the lines of a key file."""
    parts = {secret.strip(), *re.findall(r"://[^/:@\s]*:([^/@\s]{8,})@", secret)}
    if re.search(r"[\s:]", secret.strip()):
        words = re.findall(r"[\w+/=-]{24,}", secret.replace("\\n", "\n"))
        parts |= {word for word in words if all(re.search(kind, word) for kind in ("[a-z]", "[A-Z]", r"\d"))}
    return {part for part in parts if len(part) >= SHORTEST_SECRET}


def _forms(secret: str) -> Iterator[_Form]:
    raw = _bytes(secret)
    # Part of a URL, a path or a sentence is ordinary text; part of a token is not.
    is_token = bool(re.fullmatch(rb"[\w+=-][\w+/=.-]+", raw))
    for spelling in map(_bytes, _escaped(secret)):
        yield _Form(spelling, _telling(spelling) if is_token else len(spelling), folded=False)
    if is_token and re.search(rb"\d", raw) and len(folded := _fold(raw)) >= 20:
        yield _Form(folded, _telling(folded), folded=True)
    for encoded in _encoded(raw):
        if len(folded := _fold(encoded)) >= 12:
            yield _Form(folded, _telling(folded, 24), folded=True)
        elif len(encoded) >= 7:
            yield _Form(encoded, len(encoded), folded=False)


def _escaped(secret: str) -> set[str]:
    in_json = {json.dumps(secret, ensure_ascii=ascii_only)[1:-1] for ascii_only in (True, False)}
    in_json |= {json.dumps(text)[1:-1] for text in in_json} | {text.replace("/", "\\/") for text in in_json}
    in_url = {encode(_bytes(secret), safe) for encode in (quote, quote_plus) for safe in ("", "/", "!*'()")}
    in_url |= {re.sub("%..", lambda escape: escape[0].lower(), text) for text in in_url}
    return {secret, *in_json, *in_url}


def _encoded(raw: bytes) -> Iterator[bytes]:
    yield from (raw.hex().encode(), raw.hex().upper().encode())
    for before in range(3):
        # Only the characters that do not depend on the value's neighbours.
        own = slice((before * 8 + 5) // 6, (before + len(raw)) * 8 // 6)
        for encode in (base64.b64encode, base64.urlsafe_b64encode):
            yield encode(bytes(before) + raw)[own]


def _telling(value: bytes, least: int = 16) -> int:
    """How much of a value's start or end is more than the header that all of its kind share."""
    return min(len(value), max(least, len(value) // 8))


def _bytes(text: str) -> bytes:
    return text.encode(errors="surrogatepass")


def _places(needle: bytes, text: bytes) -> Iterator[int]:
    start = text.find(needle)
    while start >= 0:
        yield start
        start = text.find(needle, start + len(needle))


def _shared(value: bytes, text: bytes) -> int:
    """The length of the common prefix."""
    differences = int.from_bytes(value[: len(text)]) ^ int.from_bytes(text)
    return len(text) - (differences.bit_length() + 7) // 8


def _fold(data: bytes) -> bytes:
    return data.translate(None, _LAYOUT).lower()


def _unfolded(data: bytes, spans: list[Span]) -> Iterator[Span]:
    """Where spans of `_fold(data)` lie in `data`."""
    layout = re.compile(b"[%s]*" % re.escape(_LAYOUT))
    position = kept = 0

    def after(count: int) -> int:
        nonlocal position, kept
        while kept < count:
            start = next(layout.finditer(data, position)).end()
            position = start + count - kept
            kept += len(_fold(data[start:position]))
        return position

    return ((after(start + 1) - 1, after(end)) for start, end in spans)


def _merged(spans: Iterable[Span]) -> list[Span]:
    merged: list[Span] = []
    for start, end in sorted(spans):
        if merged and start < merged[-1][1]:
            merged[-1] = (merged[-1][0], max(end, merged[-1][1]))
        else:
            merged.append((start, end))
    return merged


def _mask(data: bytes, spans: list[Span]) -> bytes:
    edges = [0, *(edge for span in spans for edge in span), len(data)]
    return MASK.encode().join(data[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))


def _is_json(data: bytes) -> bool:
    """Whether it opens with a JSON object, array or string that ends its line."""
    if not re.match(rb'\s*["\[{]', data):
        return False
    text = data.decode(errors="replace").lstrip()
    try:
        end = json.JSONDecoder().raw_decode(text)[1]
    except (ValueError, RecursionError):
        return False
    return not text[end:].partition("\n")[0].strip()


def _mask_json(data: bytes, spans: list[Span]) -> bytes:
    """Mask within each string or number that a span touches, leaving structure and escapes whole."""
    secret = bytearray(len(data))
    for start, end in spans:
        secret[start:end] = b"\1" * (end - start)

    def mask_scalar(scalar: re.Match[bytes]) -> bytes:
        if secret.find(1, *scalar.span()) < 0:
            return scalar[0]
        if scalar[1] is None:
            return json.dumps(MASK).encode()
        inside = bytearray(1) + secret[slice(*scalar.span(1))]
        for escape in re.finditer(rb"\\u[0-9a-fA-F]{4}|\\.", scalar[0]):
            if inside.find(1, *escape.span()) >= 0:
                inside[slice(*escape.span())] = b"\1" * len(escape[0])
        return _mask(scalar[0], [run.span() for run in re.finditer(b"\1+", inside)])

    return re.sub(_JSON_SCALAR, mask_scalar, data)
