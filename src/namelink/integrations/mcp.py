"""A Model Context Protocol server. Results are compact, to limit an agent's token usage."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Annotated, Any, Self

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations
from pydantic import BaseModel, Field

from namelink import __version__
from namelink.corpus.index import SearchIndex, format_source_name
from namelink.entity_types import FINE_TYPES, TYPES
from namelink.errors import NamelinkError
lazy from namelink.linker import Linker

_READ_ONLY_ANNOTATIONS = ToolAnnotations(read_only_hint=True, open_world_hint=False)
_TYPES_HELP = f"Keep only these types: {', '.join((*TYPES, *FINE_TYPES))}, or custom."

LimitArgument = Annotated[int, Field(ge=1, le=1000, description="The maximum number of results.")]
DateArgument = Annotated[
    str | None, Field(description="An inclusive date bound: 2026-03-04, 2026-03 or 2026.")
]


class EntitySummary(BaseModel):
    title: str | None = Field(description="The article title. Null if none or low confidence.")
    entity_id: str | None = Field(
        description="The custom id, else the Wikidata id, else the title."
    )
    url: str | None
    type: str
    fine_type: str | None
    description: str | None

    @classmethod
    def from_entity(cls, entity: object, **overrides: object) -> Self:
        fields = {name: getattr(entity, name) for name in cls.model_fields if name not in overrides}
        return cls.model_validate(fields | overrides)


class TextEntity(EntitySummary):
    name: str = Field(description="The entity's longest name in the text.")
    mentions: int
    salience: float = Field(description="The entity's importance in the text, from 0 to 1.")


class LinkToolResult(BaseModel):
    total: int
    entities: list[TextEntity]
    warning: str | None = Field(
        None, description="Why some text was not linked.", exclude_if=lambda value: value is None
    )


class SenseSummary(EntitySummary):
    share: float = Field(description="The fraction of wiki links with this name that target it.")


class LookupToolResult(BaseModel):
    total: int
    entities: list[SenseSummary]


class DocumentSummary(BaseModel):
    id: str | int
    headline: str
    source: str
    snippets: list[str]
    date: str | None = Field(None, exclude_if=lambda value: value is None)
    kept: dict[str, Any] = Field(
        {}, description="Other columns of the source table.", exclude_if=lambda value: not value
    )


class SearchToolResult(BaseModel):
    entities: list[EntitySummary] = Field(description="The entities that the names resolved to.")
    unknown: list[str] = Field(description="Names that no document uses, or that are ambiguous.")
    alternatives: list[str] = Field(description="Other entities with the same names.")
    total: int
    documents: list[DocumentSummary]
    related: dict[str, int] = Field(description="Co-occurring entities, with document counts.")


@contextmanager
def _convert_tool_errors() -> Iterator[None]:
    """Re-raise NamelinkError as ToolError, the only exception whose message the SDK forwards."""
    try:
        yield
    except NamelinkError as error:
        raise ToolError(str(error)) from None


def create_server(
    get_linker: Callable[[], Linker], get_index: Callable[[], SearchIndex] | None = None
) -> MCPServer:
    """Create a server with the tools `link`, `lookup` and, if `get_index` is set, `search`.

    Only tool calls use the getters, on a worker thread, so they may block until loading ends.
    """
    server = MCPServer("namelink", version=__version__, log_level="WARNING")

    @server.tool(name="link", annotations=_READ_ONLY_ANNOTATIONS)
    def link_text(
        text: str,
        types: Annotated[list[str] | None, Field(description=_TYPES_HELP)] = None,
        limit: LimitArgument = 50,
    ) -> LinkToolResult:
        """Find the people, places, organisations and works that a text names, and link each to
        its Wikipedia article. Returns one record for each entity, most salient first."""
        with _convert_tool_errors():
            linker = get_linker()
            links = (linker.with_options(types=types) if types else linker).link(text)
            entities = links.entities()
        summaries = [
            TextEntity.from_entity(entity, mentions=len(entity.mentions))
            for entity in entities[:limit]
        ]
        return LinkToolResult(total=len(entities), entities=summaries, warning=links.warning)

    @server.tool(name="lookup", annotations=_READ_ONLY_ANNOTATIONS)
    def look_up_name(name: str, limit: LimitArgument = 10) -> LookupToolResult:
        """List the candidate entities of one name, most common first. With context, use link."""
        with _convert_tool_errors():
            senses = get_linker().kb.lookup(name)
        summaries = [
            SenseSummary.from_entity(sense.entity, share=round(sense.share, 3))
            for sense in senses[:limit]
        ]
        return LookupToolResult(total=len(senses), entities=summaries)

    if get_index is None:
        return server

    @server.tool(name="search", annotations=_READ_ONLY_ANNOTATIONS)
    def search_documents(
        entities: Annotated[list[str], Field(description="Names or article titles.")],
        limit: LimitArgument = 10,
        offset: Annotated[int, Field(ge=0)] = 0,
        since: DateArgument = None,
        until: DateArgument = None,
    ) -> SearchToolResult:
        """Find the user's documents that mention all of these entities, under any of their
        names. Returns the top documents with snippets, and the other entities in them."""
        with _convert_tool_errors():
            results = get_index().search(
                entities, limit=limit, offset=offset, kb=get_linker().kb, since=since, until=until
            )
        return SearchToolResult(
            entities=list(map(EntitySummary.from_entity, results.entities)),
            unknown=list(results.unknown),
            alternatives=[entity.label for entity in results.alternatives],
            total=results.total,
            documents=[
                DocumentSummary(
                    id=hit.id,
                    headline=hit.headline,
                    source=format_source_name(hit.source),
                    snippets=[snippet.text for snippet in hit.snippets],
                    date=hit.date,
                    kept=hit.kept,
                )
                for hit in results.documents
            ],
            related={entity.label: entity.documents for entity in results.related},
        )

    return server
