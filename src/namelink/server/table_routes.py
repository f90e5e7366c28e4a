"""JSON API routes that match a table's name column to entities."""

import json
from collections.abc import Iterator
from contextlib import AbstractContextManager, suppress
from dataclasses import asdict
from io import BytesIO
from typing import Annotated

import pyarrow as pa
from fastapi import APIRouter, Form, Request, Response, UploadFile
from pydantic import BaseModel, Field, Json

from namelink.corpus.matching import find_column_index, match_table
from namelink.corpus.readers.files import InputFile
from namelink.corpus.readers.rows import Row, Table
from namelink.corpus.readers.tables import iter_row_batches, open_table
from namelink.corpus.writers.tables import TABLE_FORMATS, describe_losses, write_table
from namelink.errors import InputError
from namelink.linker.matching import Matches
from namelink.server.client_warnings import collect_warnings
from namelink.server.limits import create_limit_error
from namelink.server.responses import create_json_response
from namelink.server.schemas import MAX_DOCUMENTS, MAX_NAME_LENGTH, Probability
from namelink.server.service import CurrentService, Service

_MULTIPART_FORM = Form(media_type="multipart/form-data")
_MAX_EXAMPLES = 3
_MAX_CANDIDATES = 5
_MAX_PREVIEW_LENGTH = 200
_MAX_HEADER_WARNINGS = 5  # proxies reject a response with long headers

router = APIRouter(prefix="/api", tags=["Spreadsheets"])


class TableForm(BaseModel):
    table: UploadFile = Field(description="CSV, TSV, Excel or Parquet.")
    has_header: bool = Field(
        True, description="If false, the first row is data, and the columns are column1, column2, …"
    )

    def open_upload(self, column: str | None, sheet: str | None) -> AbstractContextManager[Table]:
        self.table.file.seek(0)
        file = InputFile.from_bytes(self.table.file.read(), self.table.filename or "The table")
        return open_table(file, column, sheet, has_header=self.has_header)


class MatchForm(TableForm):
    column: str | None = Field(None, max_length=MAX_NAME_LENGTH, description="A heading.")
    column_index: int | None = Field(
        None, description="Instead of `column`: the `index` that `/api/table` lists."
    )
    sheet: str | None = Field(None, description="By default, the first that has the column.")

    def get_column(self) -> str | int:
        match self.column, self.column_index:
            case (str(column), None) | (None, int(column)):
                return column
        raise InputError(
            "Specify either column or column_index. "
            "A column with an empty or repeated heading requires column_index."
        )


class MatchExportForm(MatchForm):
    choices: Json[dict[int, str | None]] | None = Field(
        None, description='Titles that replace the matches, by row from 0: {"3": "Oslo", "7": null}'
    )


class ColumnSummary(BaseModel):
    name: str
    index: int = Field(description="The zero-based position in its table.")
    sheet: str | None
    examples: list[str]


class ColumnsResponse(BaseModel):
    columns: list[ColumnSummary]
    warnings: list[str] = Field(
        description="What was guessed in reading the file, and what an export cannot preserve."
    )


class MatchRecord(BaseModel):
    title: str
    url: str | None
    entity_id: str | None
    type: str
    fine_type: str | None
    confidence: Probability


class MatchedRow(BaseModel):
    position: int = Field(description="The line number in the file, or row number in the sheet.")
    name: str
    context: str = Field(description="The row's other visible cells, truncated.")
    title: str | None = Field(
        description="Null if there is no article or the confidence is too low."
    )
    candidates: list[MatchRecord]


class MatchResponse(BaseModel):
    rows: list[MatchedRow]
    warnings: list[str] = Field(description="What was omitted or guessed in reading the rows.")


def _get_visible_texts(table: Table, row: Row) -> list[str]:
    return [
        "" if index in table.hidden_columns else text
        for index, text in enumerate(row.format_cells())
    ]


def _summarise_columns(table: Table) -> Iterator[ColumnSummary]:
    rows = [
        _get_visible_texts(table, row) for row in next(iter_row_batches(table)) if not row.is_hidden
    ]
    for column_index, name in enumerate(table.header):
        distinct_values = dict.fromkeys(
            row[column_index][:_MAX_PREVIEW_LENGTH] for row in rows if row[column_index]
        )
        yield ColumnSummary(
            name=name,
            index=column_index,
            sheet=table.sheet,
            examples=list(distinct_values)[:_MAX_EXAMPLES],
        )


def _match_batches(
    service: Service, table: Table, column: str | int
) -> Iterator[tuple[int, list[Row], Matches]]:
    """Yield the index of the first row, the rows and the matches of each batch."""
    row_count = 0
    for rows, matches in match_table(service.linker, table, column):
        yield row_count, rows, matches
        if (row_count := row_count + len(rows)) > MAX_DOCUMENTS:
            raise create_limit_error("rows", MAX_DOCUMENTS, "Split the table.")


def _build_override_cells(service: Service, title: str | None) -> dict[str, object]:
    """Return the output cells of a row whose `title` the user selected."""
    if title is None:
        return {}
    if not (entity := service.kb.find_entity(title)):
        raise InputError(f"No entity has the title “{title}”. Choose among the candidates.")
    return {**asdict(entity), "url": entity.url or None, "confidence": 1.0}


@router.post("/table", name="table_columns")
async def list_table_columns(
    form: Annotated[TableForm, _MULTIPART_FORM], request: Request, service: CurrentService
) -> ColumnsResponse:
    """List the columns of a table, or of each visible sheet, with example values."""

    def read_columns() -> tuple[list[ColumnSummary], list[str]]:
        with form.open_upload(None, None) as first_table:
            columns, losses = list(_summarise_columns(first_table)), describe_losses(first_table)
        for sheet in first_table.workbook_sheets:
            if sheet.title != first_table.sheet and sheet.state == "visible":
                # Skip sheets that contain no table, such as notes or charts.
                with suppress(InputError), form.open_upload(None, sheet.title) as table:
                    columns += _summarise_columns(table)
        return columns, losses

    def build_response() -> ColumnsResponse:
        with collect_warnings() as warnings:
            columns, losses = read_columns()
        return ColumnsResponse(columns=columns, warnings=warnings + losses)

    return await service.run_in_pool(request, build_response, variable_cost=True)


@router.post("/match", name="match", response_model=MatchResponse)
async def match_column(
    form: Annotated[MatchForm, _MULTIPART_FORM], request: Request, service: CurrentService
) -> Response:
    """Return each row's match and top candidates. The other columns are used as context."""
    column = form.get_column()

    def generate_row_records(table: Table) -> Iterator[dict[str, object]]:
        column_index = find_column_index(table, column)
        for _, rows, matches in _match_batches(service, table, column):
            titles = matches.to_table()["title"].to_pylist()
            for row, title, candidates in zip(
                rows, titles, matches.ranked(_MAX_CANDIDATES), strict=True
            ):
                context = [] if row.is_hidden else _get_visible_texts(table, row)
                del context[column_index : column_index + 1]
                yield {
                    "position": row.position,
                    "name": row.format_cells()[column_index][:_MAX_PREVIEW_LENGTH],
                    "context": " · ".join(filter(None, context))[:_MAX_PREVIEW_LENGTH],
                    "title": title,
                    "candidates": [candidate._asdict() for candidate in candidates],
                }

    def build_response() -> Response:
        with collect_warnings() as warnings, form.open_upload(form.column, form.sheet) as table:
            row_records = list(generate_row_records(table))
        return create_json_response({"rows": row_records, "warnings": warnings})

    return await service.run_in_pool(request, build_response, variable_cost=True)


@router.post(
    "/match/export",
    response_class=Response,
    responses={200: {"content": {format.media_type: {} for format in TABLE_FORMATS.values()}}},
)
async def export_matches(
    form: Annotated[MatchExportForm, _MULTIPART_FORM], request: Request, service: CurrentService
) -> Response:
    """Return the table in its input format, as `namelink match` writes it.

    A title from `choices` has confidence 1. The header `Namelink-Warnings` is a JSON array.
    """
    column, choices = form.get_column(), dict(form.choices or {})

    def generate_output_batches(table: Table) -> Iterator[tuple[list[Row], pa.Table]]:
        for start_index, rows, matches in _match_batches(service, table, column):
            match_columns = matches.to_table()
            output_records = [
                _build_override_cells(service, choices.pop(row_index))
                if row_index in choices
                else cells
                for row_index, cells in enumerate(match_columns.to_pylist(), start_index)
            ]
            yield rows, pa.Table.from_pylist(output_records, match_columns.schema)
        if choices:
            raise InputError(f"{table.name} has no row {min(choices)}. Row indexes start at 0.")

    def build_response() -> Response:
        output_buffer = BytesIO()
        with (
            collect_warnings(_MAX_HEADER_WARNINGS) as warnings,
            form.open_upload(form.column, form.sheet) as table,
        ):
            write_table(table, generate_output_batches(table), output_buffer, table.format)
        return Response(
            output_buffer.getvalue(),
            media_type=TABLE_FORMATS[table.format].media_type,
            headers={"Namelink-Warnings": json.dumps(warnings)},
        )

    return await service.run_in_pool(request, build_response, variable_cost=True)
