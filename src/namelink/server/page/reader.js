// The view of a linked text, which is either the user's input or an indexed document.
import { postJson, runForegroundTask } from "./api.js";
import "./correction-panel.js";
import { getCorrectedLinks, loadCorrections } from "./corrections.js";
import {
  addListener,
  createElement,
  formatCount,
  formatPercent,
  getById,
  setAnchorUrl,
} from "./dom.js";
import { renderEntityList, updateEntityCounts } from "./entities.js";
import { registerView } from "./router.js";
import {
  buildHash,
  buildMethodFields,
  getThreshold,
  INDEXED_METHOD,
  state,
  updateState,
} from "./state.js";
import { hideTooltip, isLinked, restoreFocus } from "./tooltip.js";

const MAX_CANDIDATES = 5;
// The browser lays out only the visible blocks, which keeps a book-length text responsive.
const MIN_BLOCK_LENGTH = 5000;
let mentions = [];
let highlightedEntities = [];

// Links with min_confidence 0, so that moving the threshold slider needs no further request.
export async function linkSource(source, signal, requestedMethod = null) {
  const { limits } = state.service;
  const indexedMethods = source.indexedNumber && { [INDEXED_METHOD]: { min_confidence: 0 } };
  const methods = { ...indexedMethods, ...state.service.methods };
  requestedMethod ??= indexedMethods ? INDEXED_METHOD : state.method;
  const method = requestedMethod in methods ? requestedMethod : state.service.method;
  const { text, markdown } = source;
  const canRequestDetails = text.length * MAX_CANDIDATES <= limits.characters_times_candidates;
  const detailOptions = canRequestDetails ? { candidates: MAX_CANDIDATES, explain: true } : {};
  const options = { ...buildMethodFields(source, method), ...detailOptions };
  const request = { text, markdown, min_confidence: 0, entities: true, ...options };
  const { links, entities, warning } = await (await postJson("api/link", request, signal)).json();
  const defaultPercent = Math.round(methods[method].min_confidence * 100);
  updateState({
    linkedDocument: { source, method, entities },
    method: method === INDEXED_METHOD ? state.method : method,
    thresholds: { [method]: defaultPercent, ...state.thresholds },
  });
  getById("method").replaceChildren(...Object.keys(methods).map((name) => new Option(name)));
  getById("method").value = method;
  const warningText = [...(source.warnings ?? []), warning].filter(Boolean).join("\n");
  Object.assign(getById("warning"), { textContent: warningText, hidden: !warningText });
  loadCorrections(source, links);
  getById("document").replaceChildren();
  renderLinks();
}

function renderLinks() {
  renderText(state.linkedDocument.source.text, getCorrectedLinks());
  renderEntityList(state.linkedDocument.entities, mentions);
  applyThreshold();
  applyHighlights();
}

// Reuses the existing blocks, whose remembered heights keep the scroll position after a correction.
function renderText(text, links) {
  const container = getById("document");
  const blocks = [...container.children];
  let blockCount = 0;
  function startBlock() {
    const block =
      blocks[blockCount++] ?? container.appendChild(createElement("div", { dir: "auto" }));
    block.replaceChildren();
    return block;
  }
  let block = startBlock();
  let blockStart = 0;
  let cursor = 0;
  mentions = links.map((link) => {
    const { start, end } = link.span;
    const lineEnd = text.slice(cursor, start).lastIndexOf("\n") + 1;
    if (lineEnd > 0 && start - blockStart > MIN_BLOCK_LENGTH) {
      block.append(text.slice(cursor, cursor + lineEnd));
      block = startBlock();
      blockStart = cursor += lineEnd;
    }
    const mention = createElement(
      "a",
      { class: link.correction ? "name corrected" : "name", tabindex: 0, "data-type": link.type },
      link.text,
    );
    block.append(text.slice(cursor, start), Object.assign(mention, { link }));
    cursor = end;
    return mention;
  });
  block.append(text.slice(cursor));
  for (const unusedBlock of blocks.slice(blockCount)) unusedBlock.remove();
}

function applyHighlights() {
  const titles = new Set(highlightedEntities.flatMap(({ title }) => title ?? []));
  const spans = highlightedEntities.flatMap((entity) => entity.mentions);
  const startOffsets = new Set(spans.map(([start]) => start));
  const isHighlighted = ({ title, start }) => titles.has(title) || startOffsets.has(start);
  for (const mention of mentions) mention.classList.toggle("marked", isHighlighted(mention.link));
}

function applyThreshold() {
  hideTooltip();
  const threshold = getThreshold();
  getById("confidence").value = threshold * 100;
  getById("threshold").textContent = getById("confidence").ariaValueText = formatPercent(threshold);
  for (const mention of mentions) {
    const { title, url, confidence } = mention.link;
    const shouldLink = title !== null && confidence >= threshold;
    if (shouldLink === isLinked(mention)) continue;
    mention.classList.toggle("linked", shouldLink);
    setAnchorUrl(mention, shouldLink ? url : null);
  }
  updateEntityCounts();
  const linkedCount = mentions.filter(isLinked).length.toLocaleString("en");
  getById("summary").textContent =
    `${linkedCount} of ${formatCount(mentions.length, "name")} linked`;
}

// Renders `source` below `heading`, and highlights the mentions of the entities in `highlights`.
export async function renderSource(source, signal, { heading = [], highlights = [] } = {}) {
  if (state.linkedDocument?.source !== source) await linkSource(source, signal);
  getById("heading").replaceChildren(...heading);
  highlightedEntities = highlights;
  applyHighlights();
  return { title: source.name, focusTarget: getById("document") };
}

registerView("read", "read", "to-read", (query, signal) =>
  state.source ? renderSource(state.source, signal) : buildHash(""),
);

addListener("confidence", "input", ({ target }) => {
  updateState({
    thresholds: { ...state.thresholds, [state.linkedDocument.method]: target.valueAsNumber },
  });
  applyThreshold();
});
addListener("method", "change", async ({ target }) => {
  const requestedMethod = target.value;
  await runForegroundTask((signal) =>
    linkSource(state.linkedDocument.source, signal, requestedMethod),
  );
  if (target.value === requestedMethod) target.value = state.linkedDocument.method;
});
addEventListener("corrected", ({ detail }) => {
  const focusSpan = detail.span ?? document.activeElement.link?.span;
  renderLinks();
  if (!focusSpan) return;
  const mention = mentions.find(({ link }) => link.span.end > focusSpan.start);
  restoreFocus(mention ?? getById("document"));
});
addListener("skip", "click", () => getById("entities-panel").focus());
