// The export menu, which downloads the linked text, or the corrections in it, as a file.
import { collapseWhitespace } from "./anchors.js";
import { postJson, runTask } from "./api.js";
import { showCorrectionNotice } from "./correction-panel.js";
import { getCorrectedLinks } from "./corrections.js";
import { addListener, downloadBlob, getById } from "./dom.js";
import { buildMethodFields, getThreshold, state } from "./state.js";

const downloadJsonLines = (records, fileName) =>
  downloadBlob(new Blob(records.map((record) => `${JSON.stringify(record)}\n`)), fileName);

// Returns the links as displayed: with corrections, the threshold and code point offsets.
function getDisplayedLinks() {
  const { text } = state.linkedDocument.source;
  let [utf16Offset, codePointOffset] = [0, 0];
  function toCodePointOffset(targetOffset) {
    for (; utf16Offset < targetOffset; codePointOffset++)
      utf16Offset += text.codePointAt(utf16Offset) > 0xffff ? 2 : 1;
    return codePointOffset;
  }
  return getCorrectedLinks().map((link) => ({
    ...link,
    start: toCodePointOffset(link.span.start),
    end: toCodePointOffset(link.span.end),
    title: link.confidence >= getThreshold() ? link.title : null,
  }));
}

// The uncorrected links are labels too, or else `train` would learn that they are not names.
function exportLabels() {
  const { text, name } = state.linkedDocument.source;
  const links = getDisplayedLinks().map(({ start, end, type, title }) => ({
    start,
    end,
    type,
    title,
  }));
  downloadJsonLines([{ id: name, text: text.toWellFormed(), links }], "labels.jsonl");
}

// A rule applies to every mention, so a name with several meanings in the text gets none.
function exportRules() {
  const decidedLinks = getDisplayedLinks().filter(({ title, correction }) => title || correction);
  const linksByName = Map.groupBy(decidedLinks, ({ text }) => collapseWhitespace(text));
  const rules = [];
  const ambiguousNames = [];
  for (const [name, links] of linksByName) {
    if (!links.some(({ correction }) => correction)) continue;
    const { title } = links[0];
    if (links.some((link) => link.title !== title)) ambiguousNames.push(`“${name}”`);
    // In a list, a title such as "None" is not read as an empty cell.
    else rules.push(title ? { name, always: [title] } : { name, never: ["*"] });
  }
  if (rules.length > 0) downloadJsonLines(rules, "rules.jsonl");
  if (ambiguousNames.length === 0) return;
  showCorrectionNotice(
    `No rule was written for ${ambiguousNames.join(", ")}: a rule gives a name one meaning, and ` +
      "this text has several. Correct all mentions of the name, or export the labels.",
  );
}

function exportLinks(format) {
  const { source, method } = state.linkedDocument;
  const { text, markdown, name } = source;
  const corrections = getDisplayedLinks()
    .filter(({ correction }) => correction)
    .map(({ start, end, title }) => ({ start, end, title }));
  // In Markdown output an id would add a heading to the user's text.
  const id = format === "markdown" ? null : name;
  const request = {
    id,
    text,
    markdown,
    ...buildMethodFields(source, method),
    min_confidence: getThreshold(),
    format,
    corrections,
  };
  runTask(async (signal) => {
    const response = await postJson("api/export", request, signal);
    const fileName = response.headers.get("Content-Disposition").split('"')[1];
    if (format !== "jsonl") return downloadBlob(await response.blob(), fileName);
    // Include the text that the offsets refer to: the user may have only a PDF or a web page.
    downloadJsonLines([{ ...(await response.json()), text: text.toWellFormed() }], fileName);
  });
}

function closeMenu() {
  getById("export").open = false;
  getById("export").firstElementChild.focus();
}

addListener("export", "click", ({ target }) => {
  const { format, corrections } = target.closest("button")?.dataset ?? {};
  if (!format && !corrections) return;
  closeMenu();
  if (format) exportLinks(format);
  else if (corrections === "labels") exportLabels();
  else exportRules();
});
addListener("export", "keydown", ({ key }) => key === "Escape" && closeMenu());
document.addEventListener("click", ({ target }) => {
  if (!getById("export").contains(target)) getById("export").open = false;
});
