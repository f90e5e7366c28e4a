"""Request and response models of the JSON API.

Request models validate input. Response models only document the output, because instantiating a
model per link would cost more than the linking itself.
"""

import dataclasses
import re
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    Strict,
    Tag,
    create_model,
)

from namelink.corpus.readers.markdown_masking import mask_markdown
from namelink.corpus.writers import OUTPUT_FORMATS
from namelink.entity_types import TYPES
from namelink.linker.documents import TextWithSpans
from namelink.options import LinkerOptions
from namelink.ranking.registry import METHODS
from namelink.records import Entity

MAX_CANDIDATES = 50
MAX_DOCUMENTS = 100_000
MAX_SPANS = 1_000_000
MAX_NAME_LENGTH = 1000  # in characters
_SURROGATE_PATTERN = re.compile("[\ud800-\udfff]")


def replace_surrogates(text: str) -> str:
    """Replace lone surrogates, as in a truncated post. JSON can encode them but UTF-8 cannot."""
    return text if text.isascii() else _SURROGATE_PATTERN.sub("\ufffd", text)


def _coerce_integral_float(value: object) -> object:
    """Convert 5.0 to 5: JSON has one number type, and data frames write integers as floats."""
    return int(value) if isinstance(value, float) and value.is_integer() else value


if TYPE_CHECKING:
    Method = str
    NameType = str
    Format = str
else:
    Method, NameType, Format = Literal[METHODS], Literal[TYPES], Literal[tuple(OUTPUT_FORMATS)]

Text = Annotated[str, AfterValidator(replace_surrogates)]
Offset = Annotated[int, Strict(), Field(ge=0, lt=2**31), BeforeValidator(_coerce_integral_float)]
CandidateCount = Annotated[
    int, Strict(), Field(ge=0, le=MAX_CANDIDATES), BeforeValidator(_coerce_integral_float)
]
Probability = Annotated[float, Field(ge=0, le=1)]
DocumentId = (
    Annotated[Text, Tag("string")]
    | Annotated[
        int,
        Strict(),
        Field(ge=-(2**63), lt=2**63),
        BeforeValidator(_coerce_integral_float),
        Tag("number"),
    ]
)


class DocumentFields(BaseModel):
    id: DocumentId | None = Field(None, description="Returned with the links.")
    text: Text
    spans: list[tuple[Offset, Offset]] | None = Field(
        None,
        fail_fast=True,
        max_length=MAX_SPANS,
        description="Link exactly these `[start, end]` pairs, counted in code points.",
    )
    markdown: bool = Field(False, strict=True, description="Skip Markdown code and URLs.")

    @property
    def text_with_spans(self) -> TextWithSpans:
        should_mask_markup = self.markdown and self.spans is None
        return mask_markdown(self.text) if should_mask_markup else self.text, self.spans


def _create_request_field(option: dataclasses.Field[Any]) -> Any:
    """Return the pydantic field for a linker `option`. None selects the service's default."""
    choices, (minimum, maximum) = (
        option.metadata.get("choices"),
        option.metadata.get("range", [None] * 2),
    )
    annotation: Any = Literal[choices] if choices else option.type
    constraints = Field(ge=minimum, le=maximum, strict=annotation in (bool, float | None) or None)
    return Annotated[annotation, constraints] | None, Field(
        None, description=option.metadata["help"]
    )


_LINKER_FIELDS = {
    option.name: _create_request_field(option) for option in dataclasses.fields(LinkerOptions)
}
if TYPE_CHECKING:
    _LinkerFields = BaseModel
else:
    _LinkerFields = create_model("LinkerFields", **_LINKER_FIELDS)


class RequestOptions(_LinkerFields):
    model_config = ConfigDict(extra="forbid")

    candidates: CandidateCount = Field(
        default=0, description="The number of candidates to list for each name."
    )
    explain: bool = Field(
        default=False, strict=True, description="Explain the choice of the top candidate."
    )
    entities: bool = Field(
        default=False, strict=True, description="Also list each text's entities."
    )

    @property
    def linker_options(self) -> dict[str, Any]:
        return self.model_dump(include=set(_LINKER_FIELDS), exclude_none=True)


def _create_example_config(**fields: Any) -> ConfigDict:
    return ConfigDict(extra="forbid", json_schema_extra={"examples": [fields]})


def _coerce_document(value: object) -> object:
    return {"text": value} if isinstance(value, str) else value


class LinkRequest(RequestOptions, DocumentFields):
    model_config = _create_example_config(text="Columbia and Discovery flew for NASA.")

    indexed_number: Annotated[int, Strict()] | None = Field(
        None, description="Use the stored links of this indexed document, whose text is `text`."
    )
    warnings: list[str] = Field(
        default=[],
        fail_fast=True,
        description="Ignored, so that a response of `/api/text` is a valid request.",
    )


class BatchRequest(RequestOptions):
    model_config = _create_example_config(
        documents=["Houston is in Texas.", {"id": "b", "text": "Georgia"}]
    )

    documents: list[
        Annotated[
            DocumentFields,
            BeforeValidator(_coerce_document, json_schema_input_type=DocumentFields | str),
        ]
    ] = Field(fail_fast=True, max_length=MAX_DOCUMENTS)


class Correction(BaseModel):
    model_config = ConfigDict(extra="forbid")

    start: Offset
    end: Offset
    title: Annotated[Text, Field(max_length=MAX_NAME_LENGTH)] | None = Field(
        description="The title that `text[start:end]` links to, or null for no link."
    )


class ExportRequest(LinkRequest):
    model_config = _create_example_config(text="Houston is in Texas.", format="markdown")

    format: Format
    corrections: list[Correction] = Field(
        default=[],
        fail_fast=True,
        max_length=MAX_SPANS,
        description="Each replaces the links that it overlaps.",
    )


class FetchRequest(BaseModel):
    url: Text = Field(max_length=8000, description="A public HTTP or HTTPS URL.")


class CandidateRecord(BaseModel):
    title: str
    url: str
    score: float = Field(description="The raw score, whose scale depends on the method.")
    confidence: Probability


class ExplanationRecord(BaseModel):
    contexts: list[str] = Field(description="Related names that occur in the document.")
    tags: list[str] = Field(description="Categories and lists shared with the other names.")
    words: list[str]
    long_form: str | None = Field(description="The longer name that this one abbreviates.")
    rule: str | None = Field(description="The user rule that determined the link.")


class LinkRecord(BaseModel):
    start: int = Field(description="`text[start:end]` is the name, counted in code points.")
    end: int
    text: str
    type: NameType
    title: str | None = Field(
        description="Null if there is no article or the confidence is too low."
    )
    url: str | None
    wikidata: str | None
    confidence: Probability
    entity_id: str | None = Field(
        description="The custom id, else the Wikidata id, else the title."
    )
    fine_type: str | None
    group: int = Field(description="Shared by a document's coreferent mentions, linked or not.")
    link_only: bool = Field(False, description="A partial dump links to it but lacks its page.")
    candidates: list[CandidateRecord] | None = None
    explanation: ExplanationRecord | None = None


class EntityRecord(BaseModel):
    name: str = Field(description="The entity's longest name in the text.")
    title: str | None
    url: str | None
    entity_id: str | None
    type: NameType
    fine_type: str | None
    description: str | None
    latitude: float | None
    longitude: float | None
    mentions: list[tuple[int, int]]
    salience: Probability = Field(description="The entity's importance in the text.")


class LinkedDocument(BaseModel):
    id: str | int | None = None
    links: list[LinkRecord]
    entities: list[EntityRecord] | None = Field(None, description="Most salient first.")
    warning: str | None = Field(None, description="Present if text is not in the KB's language.")


class BatchResponse(BaseModel):
    documents: list[LinkedDocument]


class SuggestionsResponse(BaseModel):
    entities: list[Entity]


class TextResponse(BaseModel):
    text: str
    markdown: bool
    warnings: list[str] = Field(description="What was omitted or guessed in reading the file.")


class ErrorResponse(BaseModel):
    detail: str = Field(description="The cause of the error and its remedy.")
