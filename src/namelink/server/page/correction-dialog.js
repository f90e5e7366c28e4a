// The dialog that links a name to any entity, and the button that opens it for selected text.
import { collapseWhitespace, findOccurrences, getContext, snapToWords } from "./anchors.js";
import { getJson } from "./api.js";
import { addCorrection, findMentions } from "./corrections.js";
import { addListener, createElement, formatType, getById } from "./dom.js";
import { state } from "./state.js";

const MAX_NAME_BYTES = 255; // the limit of a rule's name
const MAX_LISTED_MENTIONS = 200;
const RESULT_LIMIT = 8;
const dialog = getById("correction-dialog");
const nameInput = getById("correction-name");
const scopeSelect = getById("correction-scope");
const queryInput = getById("correction-query");
const resultList = getById("correction-results");
const selectionButton = getById("link-selection");
let scopes = []; // {span, isNameWide, label} for each option of `scopeSelect`
let pendingSearch = null;
let searchController = null;

const getText = () => state.linkedDocument.source.text;
const isValidName = (name) => /[\p{L}\p{N}]/u.test(name) && new Blob([name]).size <= MAX_NAME_BYTES;

function createMentionScope(span) {
  const { prefix, suffix } = getContext(getText(), span);
  const name = getText().slice(span.start, span.end);
  const label = `Only …${prefix.slice(-12)}[${name}]${suffix}`.toWellFormed();
  return { span, isNameWide: false, label };
}

// Lists `selectedSpan`, or else each occurrence of the typed name, and the option for all of them.
function renderScopes(selectedSpan) {
  const typedName = collapseWhitespace(nameInput.value.trim());
  const isValid = isValidName(typedName);
  const findSpans = (flags) => (isValid ? findOccurrences(getText(), typedName, flags) : []);
  let spans = selectedSpan && isValid ? [selectedSpan] : findSpans("");
  if (spans.length === 0) spans = findSpans("i");
  scopes = spans.slice(0, MAX_LISTED_MENTIONS).map(createMentionScope);
  const name = spans[0] && collapseWhitespace(getText().slice(spans[0].start, spans[0].end));
  const mentions = name ? findMentions(name) : [];
  if (mentions.length > 1) {
    const label = `All ${mentions.length.toLocaleString("en")} mentions of “${name}”`;
    const scope = { span: selectedSpan ?? mentions[0], isNameWide: true, label };
    scopes.splice(selectedSpan ? 1 : 0, 0, scope);
  }
  scopeSelect.replaceChildren(...scopes.map(({ label }) => new Option(label)));
  nameInput.setCustomValidity(
    scopes.length > 0
      ? ""
      : `Enter a name that occurs in the text, of up to ${MAX_NAME_BYTES} bytes.`,
  );
}

function chooseEntity(entity) {
  if (!nameInput.reportValidity()) return;
  const { span, isNameWide } = scopes[scopeSelect.selectedIndex];
  dialog.close();
  addCorrection(span, entity, isNameWide);
}

const createResultItem = (entity) =>
  createElement(
    "li",
    {},
    createElement(
      "button",
      { type: "button", onclick: () => chooseEntity(entity) },
      createElement("strong", {}, entity.title),
      createElement("span", { class: "fine" }, formatType(entity)),
      createElement("small", { class: "quiet" }, entity.description),
    ),
  );

// Returns the senses of `query` and the titles that start with it. An exact title is first.
async function fetchEntities(query, signal) {
  const prefixes = new Set([query, query.toUpperCase()]); // titles are case-sensitive: "nas", NASA
  const [{ candidates }, ...suggestions] = await Promise.all([
    getJson("api/candidates", { name: query, limit: RESULT_LIMIT }, signal),
    ...[...prefixes].map((prefix) =>
      getJson("api/suggest", { prefix, limit: RESULT_LIMIT }, signal),
    ),
  ]);
  const prefixMatches = suggestions
    .flatMap(({ entities }) => entities)
    .sort((first, second) => second.custom - first.custom || second.inlinks - first.inlinks);
  const matches = [...candidates.map(({ entity }) => entity), ...prefixMatches];
  const exactMatches = matches.filter(({ title }) => title.toLowerCase() === query.toLowerCase());
  return [
    ...new Map([...exactMatches, ...matches].map((entity) => [entity.title, entity])).values(),
  ];
}

async function renderResults() {
  searchController?.abort();
  const { signal } = (searchController = new AbortController());
  const query = queryInput.value.trim();
  let entities = [];
  let message = query && `No entity matches “${query}”. Try another name, or the start of a title.`;
  try {
    if (query) entities = await fetchEntities(query, signal);
  } catch (error) {
    message = error.message;
  }
  if (signal.aborted) return;
  resultList.replaceChildren(...entities.map(createResultItem));
  getById("correction-message").textContent = entities.length > 0 ? "" : message;
}

function searchEntities(query) {
  if (query !== undefined) queryInput.value = query;
  pendingSearch = renderResults();
}

// Without `span`, the user types the name, which is how a keyboard selects a missed one.
export function openCorrectionDialog(span = null, isNameWide = false) {
  nameInput.value = span ? collapseWhitespace(getText().slice(span.start, span.end)) : "";
  renderScopes(span);
  if (isNameWide) scopeSelect.selectedIndex = scopes.length - 1;
  resultList.replaceChildren();
  searchEntities(nameInput.value);
  dialog.showModal();
  const input = nameInput.validity.valid ? queryInput : nameInput;
  input.focus();
  input.select();
}

// Returns the span of the selection within the rendered text, or null.
export function getSelectedSpan() {
  const selection = getSelection();
  const container = getById("document");
  if (selection.isCollapsed || !container.checkVisibility()) return null;
  const range = selection.getRangeAt(0);
  if (!container.contains(range.startContainer)) return null;
  const getOffset = (node, offset) => {
    const prefixRange = new Range();
    prefixRange.selectNodeContents(container);
    if (container.contains(node)) prefixRange.setEnd(node, offset);
    return prefixRange.toString().length;
  };
  const span = snapToWords(getText(), {
    start: getOffset(range.startContainer, range.startOffset),
    end: getOffset(range.endContainer, range.endOffset),
  });
  return isValidName(getText().slice(span.start, span.end)) ? span : null;
}

document.addEventListener("selectionchange", () => {
  const span = dialog.open ? null : getSelectedSpan();
  selectionButton.hidden = !span;
  if (!span) return;
  selectionButton.textContent = `Link “${getText().slice(span.start, span.end)}”`;
  selectionButton.onclick = () => openCorrectionDialog(span);
  const { left, bottom } = [...getSelection().getRangeAt(0).getClientRects()].at(-1);
  const maxLeft = document.documentElement.clientWidth - selectionButton.offsetWidth - 8;
  selectionButton.style.left = `${scrollX + Math.min(left, maxLeft)}px`;
  selectionButton.style.top = `${scrollY + bottom}px`;
});
// By default, pressing the button would clear the selection and so hide the button.
selectionButton.addEventListener("mousedown", (event) => event.preventDefault());

nameInput.addEventListener("input", () => {
  renderScopes(null);
  searchEntities(nameInput.value);
});
queryInput.addEventListener("input", () => searchEntities());
addListener("correction-unlink", "click", () => chooseEntity(null));
addListener("correction-cancel", "click", () => dialog.close());
addEventListener("hashchange", () => dialog.close());
addEventListener("corrections-loaded", () => dialog.close());

dialog.addEventListener("keydown", async (event) => {
  const { key, target, isComposing } = event;
  const controls = [queryInput, ...resultList.querySelectorAll("button")];
  const delta = { ArrowDown: 1, ArrowUp: -1 }[key];
  if (isComposing) return;
  if (delta && controls.includes(target)) {
    event.preventDefault();
    controls[controls.indexOf(target) + delta]?.focus();
  } else if (key === "Enter" && target === nameInput) {
    if (nameInput.reportValidity()) queryInput.select();
  } else if (key === "Enter" && target === queryInput) {
    event.preventDefault();
    await pendingSearch; // the listed results may be those of an earlier query
    if (dialog.open) resultList.querySelector("button")?.click();
  }
});
