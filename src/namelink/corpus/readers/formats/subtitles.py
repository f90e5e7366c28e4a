"""Reader for SubRip and WebVTT subtitles, which joins the cues into running text."""

import html
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import webvtt

from namelink.corpus.readers.files import InputFile
from namelink.corpus.readers.size_limits import check_element_count
from namelink.errors import InputError

_MAX_PAUSE_MS = 3000  # a longer gap between cues ends the paragraph
_MAX_ROLLING_LINES = 8
_MAX_TRANSITION_MS = 100  # rolling captions repeat a line in a cue too short to read

_TIMESTAMP = r"\d+:\d\d(?::\d\d)?[,.]\d"
_TIMINGS_WITHOUT_ARROW = re.compile(rf"^{_TIMESTAMP}\d\d(?!.*-->)(?:\W*$|\W+\d)", re.MULTILINE)
# WebVTT ends a block only at an empty line, but editors leave spaces on such lines.
_PADDED_SEPARATOR = re.compile(r"^[ \t]+$(?=\n(?:NOTE\b|(?:.*\n)?.*-->))", re.MULTILINE)
_HEADER_FIELD = re.compile(r"[\w-]+[:=]")
_NON_CUE_BLOCK = re.compile(r"(?:WEBVTT|STYLE|REGION|NOTE)\b")
# WebVTT would read any other "<", as in "I <3 Oslo", as a tag and discard the text after it.
_TAG_CONTENT = (
    r"(?:[bcisu]|em|rt|ruby|strong)(?:\.[^\s<>]*)? *|br ?/?|(?:v|font|lang|span)(?:[ .][^<>\n]*)?"
)
_LITERAL_BRACKET = re.compile(rf"<(?!(?:/?(?:{_TAG_CONTENT})|{_TIMESTAMP}+)>)", re.IGNORECASE)
_LITERAL_AMPERSAND = re.compile(r"&(?!#?\w+;)")  # HTML would decode the "&not" of "Q&notes"
_HIDDEN_MARKUP = re.compile(r"\{\\[^{}]*\}|<rt>[^<]*(?:</rt>)?")  # SubStation overrides and ruby
_LINE_BREAK = re.compile(r"<br ?/?>|\\N", re.IGNORECASE)
_VOICE_START = re.compile(r"(?=<v[\s.])")
_SPEAKER_MARK = re.compile(r"(?:[-‐–—](?![\d-])|>>+) ?")
_SPEAKER_LABEL = re.compile(r"[A-Z][A-Z\d .'-]{1,30}: ")
_UNSPACED_CHARACTER = "[\u3000-\u30ff\u3400-\u9fff\uff00-\uff9f]"  # Chinese and Japanese
# Each pattern matches a line break inside a paragraph.
_CONTINUATION_ELLIPSES = re.compile(r"(?:\.\.\.|…)\n(?:\.\.\.|…) ?")
_UNSPACED_BREAK = re.compile(rf"(?<={_UNSPACED_CHARACTER})\n(?={_UNSPACED_CHARACTER})")
_HYPHEN_BREAK = re.compile(r"\b(\w{2,}-)\n(?=\w)")


class _Line(NamedTuple):
    text: str
    voice: str | None


def read_text(file: InputFile) -> str:
    """Return the displayed text, with a paragraph for each speaker's turn and after each pause."""
    paragraphs: list[list[str]] = []
    current_voice = None
    for line, follows_pause in _iter_new_lines(_parse_cues(file)):
        speaker_mark = _SPEAKER_MARK.match(line.text)
        is_new_voice = line.voice not in (None, current_voice)
        is_new_turn = is_new_voice or speaker_mark or _SPEAKER_LABEL.match(line.text)
        if is_new_turn or follows_pause or not paragraphs:
            paragraphs.append([])
        paragraphs[-1].append(line.text[speaker_mark.end() if speaker_mark else 0 :])
        current_voice = line.voice or current_voice
    return "\n\n".join(filter(None, map(_join_lines, paragraphs)))


def _parse_cues(file: InputFile) -> list[webvtt.Caption]:
    """Parse either format, whatever the suffix. Raise InputError rather than skip a block."""
    # Concatenated files have a byte order mark before each part.
    source = re.sub(r"\r{0,2}\n|\r", "\n", file.read_text()).replace("\ufeff", "")
    check_element_count(file.name, source.count("\n") + source.count("<"))
    content = source.lstrip()
    if not content:
        return []
    line_offset = source.count("\n", 0, len(source) - len(content))
    if match := _TIMINGS_WITHOUT_ARROW.search(source):
        raise _make_cue_error(file.name, source.count("\n", 0, match.start()) + 1)
    content = _LITERAL_BRACKET.sub("&lt;", _LITERAL_AMPERSAND.sub("&amp;", content))
    is_webvtt = content.startswith("WEBVTT")
    if is_webvtt:
        content = _PADDED_SEPARATOR.sub("", content)
    elif re.match(_TIMESTAMP, content):  # the library requires a number on the first cue alone
        content, line_offset = f"1\n{content}", line_offset - 1
    try:
        subtitles = webvtt.from_string(content, format="vtt" if is_webvtt else "srt")
    except webvtt.WebVTTError:
        raise InputError(
            f"{file.name} starts with neither WEBVTT nor a SubRip cue. Correct its first lines, "
            "or rename it to .txt to read it as plain text."
        ) from None
    for issue in subtitles.parse_issues:
        is_empty_cue = issue.message.startswith("Cue without text")
        is_metadata = _NON_CUE_BLOCK.match(issue.lines[0]) and "-->" not in "".join(issue.lines)
        if not (is_empty_cue or is_metadata) and "".join(issue.lines).strip():
            raise _make_cue_error(file.name, issue.line + line_offset)
    if not subtitles.captions and not all(map(_HEADER_FIELD.match, subtitles.metadata)):
        raise _make_cue_error(file.name, line_offset + 2)  # its text was parsed as the header
    if not is_webvtt:
        # The library escapes these, but SubRip files do use WebVTT's tags and character references.
        for cue in subtitles.captions:
            cue.raw_text = html.unescape(cue.raw_text)
    return subtitles.captions


def _make_cue_error(file_name: str, line_number: int) -> InputError:
    return InputError(
        f"{file_name}, line {line_number}: the cue has no valid timings (START --> END). "
        "Correct it, or rename the file to .txt to read it as plain text."
    )


def _iter_new_lines(cues: Iterable[webvtt.Caption]) -> Iterator[tuple[_Line, bool]]:
    """Yield each line, and whether a pause precedes it, without the repeats of rolling captions."""
    previous_lines: list[_Line] = []
    previous_start = previous_end = 0
    for cue in cues:
        if not (lines := list(_iter_cue_lines(cue))):
            continue
        start, end = cue.start_time.in_milliseconds(), cue.end_time.in_milliseconds()
        follows_pause = start - previous_end > _MAX_PAUSE_MS
        repeat_count = _count_repeated_lines(previous_lines, lines)
        is_transition = min(end - start, previous_end - previous_start) < _MAX_TRANSITION_MS
        is_spoken_again = lines == previous_lines and start >= previous_end and not is_transition
        if follows_pause or is_spoken_again:
            repeat_count = 0
        for index, line in enumerate(lines[repeat_count:]):
            yield line, follows_pause and index == 0
        previous_lines, previous_start, previous_end = lines, start, end


def _iter_cue_lines(cue: webvtt.Caption) -> Iterator[_Line]:
    markup = _LINE_BREAK.sub("\n", _HIDDEN_MARKUP.sub("", cue.raw_text)).replace("\\h", " ")
    for span_markup in filter(None, _VOICE_START.split(markup)):
        span = webvtt.Caption(cue.start, cue.end, span_markup)
        voice = span.voice
        for line in span.text.splitlines():
            if text := " ".join(line.split()).strip("\u200e\u200f\u202a\u202b\u202c "):
                yield _Line(text, voice)


def _count_repeated_lines(previous_lines: list[_Line], lines: list[_Line]) -> int:
    """Return the length of the longest prefix of `lines` that is a suffix of `previous_lines`."""
    counts = range(min(len(lines), _MAX_ROLLING_LINES), 0, -1)
    return next((count for count in counts if lines[:count] == previous_lines[-count:]), 0)


def _join_lines(lines: list[str]) -> str:
    text = _CONTINUATION_ELLIPSES.sub(" ", "\n".join(lines))
    # After a lower-case word, the hyphen usually marks interrupted speech rather than a compound.
    text = _HYPHEN_BREAK.sub(lambda match: match[0] if match[1].islower() else match[1], text)
    return _UNSPACED_BREAK.sub("", text).replace("\n", " ").strip()
