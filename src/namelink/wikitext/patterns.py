"""A compiler from a language's template patterns to the steps that template expansion runs."""

import re
from collections.abc import Iterable, Mapping

from namelink.languages import Language
from namelink.wikitext import markers
from namelink.wikitext.keywords import (
    ARGUMENT,
    COUNTRY,
    COUNTRY_CODE,
    TEMPLATE_NAME,
    TEMPLATE_SUFFIX,
    VALUE,
)

# A template's action is one of these, or FIRST_STEP plus the index of its first step.
PLAIN, FOOTNOTE, DISAMBIGUATION, COORDINATES, FIRST_STEP = range(1, 6)
# A step is a row of an operation and two operands. Operations up to NUMBER produce output.
LITERAL, TITLE, OPTIONAL, REQUIRED, COUNTRY_TITLE, COUNTRY_NAME, NUMBER = range(7)
EQUAL, ACCEPT, REJECT = range(7, 10)
# the exclusive ends of the positional and the named argument slots
POSITIONAL_SLOTS_END, NAMED_SLOTS_END = 10, 32
DISPLAY_SLOT = POSITIONAL_SLOTS_END

_FIELD_PATTERN = re.compile(r"\{([\w ]+)([?#=:]?)([^{}]*)\}")
_OPERATIONS = {"": REQUIRED, "?": OPTIONAL, "#": NUMBER, "=": EQUAL}
_COUNTRY_OPERATIONS = {"article": COUNTRY_TITLE, "country": COUNTRY_NAME}


class TemplateProgram:
    """Compiled templates: `steps`, their `literals`, and entries for the keyword table."""

    def __init__(self, language: Language) -> None:
        self.steps: list[tuple[int, int, int]] = []
        self.literals = bytearray()
        self.keyword_values = {
            (ARGUMENT, str(slot)): slot for slot in range(1, POSITIONAL_SLOTS_END)
        }
        self.keyword_values[ARGUMENT, "display"] = DISPLAY_SLOT
        templates = language.templates
        self._months = templates.months
        # The first steps render a parameter's default value: {{{name|default}}}.
        self._define_template(["{{{"], ["{1}"])
        self._define_templates(templates.text)
        self._define_templates(
            {
                names: [_wrap_in_hidden_span(markers.TEMPLATE, pattern) for pattern in patterns]
                for names, patterns in templates.links.items()
            }
        )
        self._define_template(
            templates.description,
            [f"{{1={templates.no_description}}}", _wrap_in_hidden_span(markers.DESCRIPTION, "{1}")],
        )
        self._register_names(templates.footnotes, FOOTNOTE)
        self._register_names(templates.coordinates, COORDINATES)
        self._register_names(templates.set_indexes + templates.disambiguation, DISAMBIGUATION)
        self._register_names(templates.not_disambiguation, PLAIN)
        self.keyword_values |= {
            (TEMPLATE_SUFFIX, end): DISAMBIGUATION for end in templates.disambiguation_endings
        }
        self._define_templates(language.wiki.flag_templates)
        self._add_countries(language.wiki.countries)

    def _add_countries(self, countries: Mapping[str, str]) -> None:
        """Map each country's name and codes to two literal steps: its title, then its name."""
        for country, country_codes in countries.items():
            title, _, name = country.partition("|")
            for keyword in (name or title, *country_codes.split()):
                self.keyword_values[COUNTRY, keyword] = len(self.steps)
            for code in country_codes.split():
                self.keyword_values[COUNTRY_CODE, code] = self.keyword_values[
                    TEMPLATE_NAME, "flagcountry"
                ]
            self._emit_literal(title)
            self._emit_literal(name or title)

    def _register_names(self, names: Iterable[str], template_action: int) -> None:
        self.keyword_values.update({(TEMPLATE_NAME, name): template_action for name in names})

    def _define_templates(self, templates: Mapping[str, list[str]]) -> None:
        for names, patterns in templates.items():
            self._define_template(map(str.strip, names.split(",")), patterns)

    def _define_template(self, names: Iterable[str], patterns: list[str]) -> None:
        if any("{NAME}" in pattern for pattern in patterns):
            for name in names:
                self._define_template(
                    [name],
                    [named_pattern.replace("{NAME}", name.upper()) for named_pattern in patterns],
                )
            return
        self._register_names(names, FIRST_STEP + len(self.steps))
        for pattern in patterns:
            for variant in _expand_month_field(pattern, self._months):
                self._compile_pattern(variant)
        self.steps.append((REJECT, 0, 0))

    def _compile_pattern(self, pattern: str) -> None:
        offset = 0
        for field in _FIELD_PATTERN.finditer(pattern):
            self._emit_literal(pattern[offset : field.start()])
            name, modifier, value = field.groups()
            if name == "PAGENAME":
                self.steps.append((TITLE, 0, 0))
            elif modifier == ":":
                self.steps.append(
                    (_COUNTRY_OPERATIONS[value], self._intern_keyword(ARGUMENT, name), 0)
                )
            else:
                expected_value_id = self._intern_keyword(VALUE, value) if value else 0
                self.steps.append(
                    (_OPERATIONS[modifier], self._intern_keyword(ARGUMENT, name), expected_value_id)
                )
            offset = field.end()
        self._emit_literal(pattern[offset:])
        self.steps.append((ACCEPT, 0, 0))

    def _emit_literal(self, text: str) -> None:
        if text:
            start = len(self.literals)
            self.literals += text.encode()
            self.steps.append((LITERAL, start, len(self.literals)))

    def _intern_keyword(self, keyword_type: int, keyword: str) -> int:
        """Return the id of `keyword`, assigning the next id of its type if it has none."""
        if (keyword_type, keyword) not in self.keyword_values:
            self.keyword_values[keyword_type, keyword] = 1 + sum(
                entry_type == keyword_type for entry_type, _ in self.keyword_values
            )
        return self.keyword_values[keyword_type, keyword]


def _wrap_in_hidden_span(opening_marker: int, pattern: str) -> str:
    return f"{opening_marker:c}{pattern}{markers.CLOSE:c}"


def _expand_month_field(pattern: str, months: Iterable[str]) -> list[str]:
    """Expand `{2:month}` into one pattern per month number, and one for a month name."""
    field = re.search(r"\{(\w+):month\}", pattern)
    if not field:
        return [pattern]
    month_variants = [
        f"{{{field[1]}={digits}}}{month}"
        for month_number, month in enumerate(months, 1)
        for digits in sorted({f"{month_number}", f"{month_number:02}"})
    ]
    return [pattern.replace(field[0], text) for text in (*month_variants, f"{{{field[1]}}}")]
