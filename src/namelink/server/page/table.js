// The table view: select a column, review its matches, and download the matched table.
import { runForegroundTask, runTask, uploadFile } from "./api.js";
import {
  addListener,
  createElement,
  downloadBlob,
  formatCount,
  formatPercent,
  getById,
  setAnchorUrl,
} from "./dom.js";
import { openTextFile } from "./editor.js";
import { createChip, createPagedList, getInitialLimit } from "./lists.js";
import { navigateTo, registerView } from "./router.js";
import { buildHash, hasUnsavedChoices, state } from "./state.js";

const REVIEW_THRESHOLD = 0.8; // a row with a lower confidence needs review

export const isTableFile = ({ name }) => /\.(csv|tsv|tab|xlsx|xlsm|parquet|pq)$/i.test(name);

function postTable(path, file, fields, signal) {
  const form = new FormData();
  for (const [name, value] of Object.entries({ table: file, ...fields })) form.append(name, value);
  return uploadFile(path, file, signal, form);
}

const buildColumnFields = ({ index, sheet }) => ({
  column_index: index,
  sheet: sheet ?? "",
  has_header: state.table.hasHeader,
});

async function loadTable(file, hasHeader, signal) {
  const message = `Your changes to ${state.table?.file.name} are not downloaded. Discard them?`;
  if (hasUnsavedChoices() && !confirm(message)) return;
  const response = await postTable("api/table", file, { has_header: hasHeader }, signal);
  const { columns, warnings } = await response.json();
  // Copy the content, because the browser cannot reread a file that has changed on disk.
  const fileCopy = new File([await file.arrayBuffer()], file.name);
  state.table = { file: fileCopy, columns, warnings: new Set(warnings), hasHeader };
  const hash = buildHash("match", columns.length === 1 ? { column: 0 } : {});
  Object.assign(getById("to-table"), { href: hash, hidden: false });
  await navigateTo(hash);
}

async function isOpenTable(file) {
  const openFile = state.table?.file;
  if (openFile?.name !== file.name || openFile.size !== file.size) return false;
  const readBytes = async (blob) => new Uint8Array(await blob.arrayBuffer());
  const [openBytes, bytes] = await Promise.all([openFile, file].map(readBytes));
  return bytes.every((byte, offset) => byte === openBytes[offset]);
}

// Opening the same file again resumes its review.
export const openTableFile = (file) =>
  runForegroundTask(async (signal) =>
    (await isOpenTable(file))
      ? navigateTo(getById("to-table").hash)
      : loadTable(file, true, signal),
  );

const isDoubtful = ({ name, title, candidates, isEdited }) =>
  !isEdited && Boolean(name) && !(title && candidates[0].confidence >= REVIEW_THRESHOLD);

// `savedTitle` is the user's choice in the latest download, and undefined before that.
const isUnsaved = ({ isEdited, title, savedTitle }) => isEdited && title !== savedTitle;

// A changed row stays in the doubtful list, so that rows do not shift during a review.
const ROW_FILTERS = {
  doubtful: (row) => row.isEdited || isDoubtful(row),
  changed: (row) => row.isEdited,
};

function renderWarnings() {
  const textContent = [...state.table.warnings].join("\n");
  Object.assign(getById("table-warnings"), { textContent, hidden: !textContent });
}

function createRowItem(row, column) {
  const articleLink = createElement("a", { "aria-label": `Article for row ${row.position}` }, "↗");
  const statusLabel = createElement("small", { class: "row-status" });
  const updateItem = () => {
    item.classList.toggle("doubtful", isDoubtful(row));
    item.classList.toggle("changed", Boolean(row.isEdited));
    statusLabel.textContent = row.isEdited ? "✓ Changed by you" : "";
    setAnchorUrl(articleLink, row.candidates.find(({ title }) => title === row.title)?.url);
    articleLink.hidden = !articleLink.href;
  };
  const createOption = ({ title, confidence }) =>
    new Option(`${title} · ${formatPercent(confidence)}`, title);
  const matchSelect = createElement(
    "select",
    { "aria-label": `Match for row ${row.position}` },
    ...row.candidates.map(createOption),
    new Option("No match", ""),
  );
  Object.assign(matchSelect, { value: row.title ?? "", disabled: row.candidates.length === 0 });
  matchSelect.addEventListener("change", () => {
    Object.assign(row, { isEdited: true, title: matchSelect.value || null });
    updateItem();
    updateColumnStatus(column);
  });
  const item = createElement(
    "li",
    { class: "match" },
    createElement("span", { class: "count" }, `${row.position}`),
    createElement(
      "span",
      { dir: "auto" },
      row.name,
      statusLabel,
      createElement("small", { class: "quiet" }, row.context),
    ),
    matchSelect,
    articleLink,
  );
  updateItem();
  return item;
}

function updateColumnStatus(column) {
  const { rows } = column;
  const unsavedCount = rows.filter(isUnsaved).length;
  column.isDirty = unsavedCount > 0;
  if (column !== state.table.selectedColumn) return;
  const formatRowCount = (predicate) => rows.filter(predicate).length.toLocaleString("en");
  const matchCount = formatRowCount(({ title }) => title);
  getById("matched").textContent = `${matchCount} of ${formatCount(rows.length, "row")} matched`;
  getById("unsaved").textContent = column.isDirty
    ? `${formatCount(unsavedCount, "change")} not downloaded`
    : "";
  getById("doubtful-filter").textContent = `Doubtful · ${formatRowCount(isDoubtful)}`;
  getById("changed-filter").textContent = `Changed · ${formatRowCount(ROW_FILTERS.changed)}`;
}

async function buildReviewList(column, query, signal) {
  const { table } = state;
  if (!column.rows) {
    const response = await postTable("api/match", table.file, buildColumnFields(column), signal);
    const { rows, warnings } = await response.json();
    column.rows = rows;
    for (const warning of warnings) table.warnings.add(warning);
  }
  const activeFilter = Object.keys(ROW_FILTERS).find((name) => query.has(name)) ?? "all";
  const visibleRows = column.rows.filter(ROW_FILTERS[activeFilter] ?? Boolean);
  const createItems = (offset, limit) =>
    visibleRows.slice(offset, offset + limit).map((row) => createRowItem(row, column));
  const createFilterChip = (name, label, filterQuery = { [name]: 1 }) =>
    createChip(label, buildHash("match", { column: query.get("column"), ...filterQuery }), {
      id: `${name}-filter`,
      "aria-current": name === activeFilter,
    });
  return [
    createElement(
      "div",
      { class: "chips" },
      createFilterChip("all", "All rows", {}),
      createFilterChip("doubtful", "Doubtful"),
      createFilterChip("changed", "Changed"),
    ),
    createPagedList(
      createItems(0, getInitialLimit()),
      createItems,
      "More rows",
      visibleRows.length,
    ),
  ];
}

function formatColumnLabel({ name, index, sheet }, columns) {
  if (!name.trim()) return `Column ${index + 1} (no heading)`;
  const namesakes = columns.filter((column) => column.sheet === sheet && column.name === name);
  return namesakes.length > 1 ? `${name} (column ${index + 1})` : name;
}

function createColumnChips(columns, selectedColumn) {
  const sheets = new Set(columns.map(({ sheet }) => sheet));
  return columns.map((column, columnIndex) =>
    createElement(
      "a",
      {
        class: "chip",
        href: buildHash("match", { column: columnIndex }),
        "aria-current": column === selectedColumn,
      },
      sheets.size > 1 && `${column.sheet}: `,
      formatColumnLabel(column, columns),
      !selectedColumn && createElement("small", { class: "quiet" }, column.examples.join(", ")),
    ),
  );
}

registerView("match", "match", "to-table", async (query, signal) => {
  if (!state.table) return buildHash("");
  const { file, columns, hasHeader } = state.table;
  const selectedColumn = columns[query.get("column")];
  getById("rows").replaceChildren(
    ...(selectedColumn ? await buildReviewList(selectedColumn, query, signal) : []),
  );
  getById("table-name").textContent = file.name;
  getById("columns").replaceChildren(...createColumnChips(columns, selectedColumn));
  getById("no-header").checked = !hasHeader;
  getById("no-header-option").hidden = /\.(parquet|pq)$/i.test(file.name);
  renderWarnings();
  getById("review").hidden = !selectedColumn;
  getById("as-text").hidden = Boolean(selectedColumn);
  state.table.selectedColumn = selectedColumn;
  if (selectedColumn) updateColumnStatus(selectedColumn);
  return { title: file.name, focusTarget: getById("table-name") };
});

addListener("no-header", "change", async ({ target }) => {
  const hasHeader = !target.checked;
  await runForegroundTask((signal) => loadTable(state.table.file, hasHeader, signal));
  target.checked = !state.table.hasHeader; // the user may have cancelled, or the request failed
});
addListener("as-text", "click", () => openTextFile(state.table.file));
addListener("download", "click", () => {
  const { file, selectedColumn, warnings } = state.table;
  const edits = selectedColumn.rows.flatMap((row, rowIndex) =>
    row.isEdited ? [[rowIndex, row.title]] : [],
  );
  const fields = {
    ...buildColumnFields(selectedColumn),
    choices: JSON.stringify(Object.fromEntries(edits)),
  };
  runTask(async (signal) => {
    const response = await postTable("api/match/export", file, fields, signal);
    downloadBlob(await response.blob(), file.name.replace(/\.\w+$/, "-matched$&"));
    // A row that changed during the request differs from `edits`, so it stays unsaved.
    for (const [rowIndex, title] of edits) selectedColumn.rows[rowIndex].savedTitle = title;
    for (const warning of JSON.parse(response.headers.get("Namelink-Warnings") ?? "[]"))
      warnings.add(warning);
    updateColumnStatus(selectedColumn);
    renderWarnings();
  });
});
