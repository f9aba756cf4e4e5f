"""Keeps credentials out of the workspace, and private details out of what leaves it."""

import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import regex

from promptreg.errors import PromptregError
from promptreg.phrases import plural

LEFT_OUT = "[text left out]"
_PATTERN_SECONDS = 1
_SECRET_NAME = re.compile(
    r"(api|access|secret|private|subscription)[-_ ]?key(_?id)?$|authori[sz]ation|password|secret$|credential"
    r"|cookie|headers$|^(token|key|auth)$|(auth|access|api|bearer|session|refresh)[-_ ]?token$",
    re.IGNORECASE,
)
# Such a name holds a credential only if its value looks like one: eos_token and sort_key are plain settings.
_OFTEN_SECRET_NAME = re.compile(r"(?<!cache)(?<!cache[-_])(key|token|secret)s?$", re.IGNORECASE)
# A long unbroken run, a UUID, or mixed case with digits. Words with dashes, as in support-prompt-v2, are a name.
_CREDENTIAL = re.compile(
    r"(?-i:(?=[\w.~+/=:-]{0,200}?(?:[A-Za-z0-9]{16}|[0-9a-f]{8}-[0-9a-f]{4}-|\d[a-z]*[A-Z][a-z]*\d)))[A-Za-z0-9_.~+/=:-]{16,}"
)
_SECRET_VARIABLE = re.compile(r"(^|_)(KEY|APIKEY|TOKEN|SECRET|PASSWORD)(_|$)", re.IGNORECASE)
# \b is no use beside Chinese, whose characters count as letters.
# An escape, such as a newline inside JSON or a space inside an address, ends a word as its character would.
_AFTER_ESCAPE = r"(?<=\\[nrt])|(?<=\\u[0-9A-Fa-f]{4})|(?<=%[0-9A-F]{2})"
_START, _END = rf"(?:(?<![A-Za-z0-9_])|{_AFTER_ESCAPE})", r"(?![A-Za-z0-9_])"
_KEY = (
    rf"{_START}(?:sk-[A-Za-z0-9_-]{{16,}}|(?:gh[pousr]|hf|gsk|github_pat|[sr]k_live)_[A-Za-z0-9_]{{20,}}"
    r"|AKIA[0-9A-Z]{16}|AIza[A-Za-z0-9_-]{35}|xox[abprs]-[A-Za-z0-9-]{10,}"
    r"|eyJ[A-Za-z0-9_-]{8,2000}\.eyJ[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]*)"
    r"|(?<=Bearer )(?![a-z]{12,15}(?![A-Za-z0-9_~+/=-]))[A-Za-z0-9_.~+/=-]{12,}|(?:(?<=://)|(?<=:\\/\\/))[^/\s:@]{1,256}:[^/\s@]{1,256}(?=@)"
    r"|(?:(?<=[?&]key=)|(?<=[?&]token=)|(?<=[?&]api[_-]key=))[^&\s\"']+"
    r"|-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----(?:[A-Za-z0-9+/=\s]|\\[nr/])*"
)
_KINDS = {
    "secret": _KEY,
    "email": r"(?:(?<![A-Za-z0-9._%+-])(?!(?<=\\)(?:[nrt]|u[0-9A-Fa-f]{4}))|(?<=\\[nrt])|(?<=\\u[0-9A-Fa-f]{4}))"
    r"(?!git@)[A-Za-z0-9._%+-]{1,64}@(?!\dx\.)(?:[A-Za-z0-9-]{1,63}\.){1,8}[A-Za-z]{2,24}",
    "identity": rf"{_START}(?:[1-9]\d{{5}}(?:19|20)\d\d[01]\d[0-3]\d{{4}}[\dXx]|(?<!-)\d{{3}}-\d\d-\d{{4}}(?!-)){_END}",
    "card": rf"{_START}(?<!-)(?<!\d\.)[2-6]\d{{3}}(?:[ -]?\d){{9,15}}{_END}",
    "phone": rf"{_START}(?<!-)(?<!\d\.)(?:\+\d(?:[ .()-]{{0,2}}\d){{7,14}}|1[3-9]\d[ -]?\d{{4}}[ -]?\d{{4}}"
    rf"|(?:1-)?(?:\(\d{{3}}\) ?|\d{{3}}[ .-])\d{{3}}[ .-]\d{{4}}|0\d{{2,3}}[ -]\d{{3,4}}[ -]?\d{{4}}){_END}",
}
_KEYS = re.compile(_KEY)
_PRIVATE = re.compile("|".join(f"(?P<{kind}>{pattern})" for kind, pattern in _KINDS.items()), re.ASCII)
_IS = r"\\?[\"']?\s{0,3}[:=]\s{0,3}\\?[\"']?"
_NAMED_KEY = re.compile(
    rf"(?i)((?:api[-_ ]?key|authorization){_IS}(?:Basic |Bearer )?"
    rf"|(?:key|token|secret){_IS}(?={_CREDENTIAL.pattern}))[^\s\"'\\,;}}]{{6,}}"
)
# Not before a plain word, as in "Forgot your password: choose Reset".
_PASSWORD = re.compile(rf"(?i)((?:password){_IS})(?!(?<=\s)[a-z]+[.!?]?(?:\s|$))[^\s\"'\\,;}}]{{6,}}")
# Every private detail holds one of these. Looking for them first is ten times quicker than the full pattern.
_LONG_NUMBER = re.compile(r"[0-9][0-9 ().-]{6}")
_SIGNS = ("@", "sk-", "_", "AKIA", "AIza", "xox", "eyJ", "Bearer ", "key=", "token=", "-----BEGIN")
_known_keys: set[str] = set()


def remember_key(key: str) -> None:
    """A key in use is removed wherever it turns up, whatever it looks like."""
    if len(key) >= 8:
        _known_keys.add(key)


def remember_environment_keys() -> None:
    for name, value in os.environ.items():
        # A variable such as SORT_KEY=customer holds a word, and SSH_KEY a path.
        if _SECRET_VARIABLE.search(name) and len(value) >= 16 and not re.search(r"^[/~]|\s", value):
            remember_key(value)


def has_known_keys() -> bool:
    return bool(_known_keys)


def without_known_keys(text: str) -> str:
    for key in _known_keys:
        text = text.replace(key, "[removed]")
    return text


def _holds_a_key(name: str, value: Any) -> bool:
    texts = (item for item in (value if isinstance(value, list) else [value]) if isinstance(item, str))
    return bool(
        _SECRET_NAME.search(name)
        or (_OFTEN_SECRET_NAME.search(name) and any(map(_CREDENTIAL.fullmatch, texts)))
    )


def without_api_keys(text: str) -> str:
    return _NAMED_KEY.sub(r"\1[removed]", _KEYS.sub("[removed]", without_known_keys(text)))


def without_keys(value: Any) -> Any:
    """Settings or an error message, less API keys, passwords and HTTP headers."""
    if isinstance(value, dict):
        return {name: without_keys(item) for name, item in value.items() if not _holds_a_key(str(name), item)}
    if isinstance(value, list):
        return [without_keys(item) for item in value]
    if isinstance(value, str):
        return _PASSWORD.sub(r"\1[removed]", without_api_keys(value))
    return value


def _passes_luhn(number: str) -> bool:
    digits = [int(character) for character in reversed(number) if character.isdigit()]
    return (
        sum(digit if place % 2 == 0 else sum(divmod(2 * digit, 10)) for place, digit in enumerate(digits))
        % 10
        == 0
    )


def private_details(text: str) -> Iterator[re.Match[str]]:
    """Secrets, e-mail addresses, and phone, card and identity numbers. A match's `lastgroup` is its kind."""
    if not _LONG_NUMBER.search(text) and not any(sign in text for sign in _SIGNS):
        return iter(())
    found = (_as_card(match) if match.lastgroup == "card" else match for match in _PRIVATE.finditer(text))
    return filter(None, found)


def _as_card(digits: re.Match[str]) -> re.Match[str] | None:
    """The digits can run on into an expiry date or a security code."""
    ends = [digits.start() + place for place, character in enumerate(f"{digits[0]} ") if character == " "]
    shorter = (_PRIVATE.fullmatch(digits.string, digits.start(), end) for end in reversed(ends))
    return next((one for one in shorter if one and one.lastgroup == "card" and _passes_luhn(one[0])), None)


class Masker:
    """Masks private details in users' and models' text, and counts them. Ids and figures never pass through it."""

    def __init__(self, patterns: Sequence[str] = (), *, enabled: bool = True, no_text: bool = False) -> None:
        self.enabled, self.no_text = enabled or no_text, no_text
        self.counts: Counter[str] = Counter()
        remember_environment_keys()
        try:
            self._patterns = [regex.compile(pattern) for pattern in patterns]
        except regex.error as error:
            raise PromptregError(
                f'The pattern "{error.pattern}" is not a regular expression: {error.msg}.'
            ) from None

    def anew(self) -> "Masker":
        """The same masking, counted from zero."""
        return Masker(
            [pattern.pattern for pattern in self._patterns], enabled=self.enabled, no_text=self.no_text
        )

    def __call__(self, value: Any) -> Any:
        """Text, or JSON data with text in it."""
        if not self.enabled or value is None or value == "":
            return value
        if self.no_text:
            return LEFT_OUT
        if isinstance(value, dict):
            return {self(name): self(item) for name, item in value.items()}
        if isinstance(value, list):
            return [self(item) for item in value]
        if type(value) is int and (masked := self._masked(str(value))) != str(value):
            return masked
        return self._masked(value) if isinstance(value, str) else value

    def _masked(self, text: str) -> str:
        for key in _known_keys:
            self.counts["secret"] += text.count(key)
            text = text.replace(key, "[secret]")
        for pattern in self._patterns:
            try:
                text, count = pattern.subn("[masked]", text, timeout=_PATTERN_SECONDS)
            except TimeoutError:
                raise PromptregError(
                    f'The pattern "{pattern.pattern}" took too long on one text. Simplify it.'
                ) from None
            self.counts["your patterns"] += count
        pieces, end = [], 0
        for match in private_details(text):
            self.counts[str(match.lastgroup)] += 1
            pieces += [text[end : match.start()], f"[{match.lastgroup}]"]
            end = match.end()
        return "".join(pieces) + text[end:]

    def in_words(self) -> str:
        if self.no_text:
            return "All text from cases, outputs and people is left out."
        if not self.enabled:
            return "Nothing is masked."
        kinds = ", ".join(f"{kind} {count:,}" for kind, count in sorted(self.counts.items()) if count)
        return f"Masked: {plural(self.counts.total(), 'private detail')}" + (f" ({kinds})." if kinds else ".")
