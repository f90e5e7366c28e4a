// The content of a mention's tooltip.
import { getJson, runTask } from "./api.js";
import { createBookmarkButton } from "./bookmarks.js";
import { collapseWhitespace } from "./anchors.js";
import { openCorrectionDialog } from "./correction-dialog.js";
import { addCorrection, findMentions } from "./corrections.js";
import {
  createArticleLink,
  createBar,
  createElement,
  formatCount,
  formatPercent,
  formatType,
} from "./dom.js";
import { getThreshold, state } from "./state.js";

const ENTITY_TIMEOUT_MS = 1500;
const entityCache = new Map();

async function fetchEntity(title) {
  if (!entityCache.has(title)) {
    // On failure the tooltip is shown without a description.
    const signal = AbortSignal.timeout(ENTITY_TIMEOUT_MS);
    const entity = await getJson("api/entity", { title }, signal).catch(() => null);
    if (entity) entityCache.set(title, entity);
  }
  return entityCache.get(title);
}

const createMeter = (tag, label, fraction, button) =>
  createElement(
    tag,
    { class: "measure" },
    label,
    createBar(fraction),
    createElement("span", {}, formatPercent(fraction)),
    button,
  );

const createSection = (heading, items) =>
  items.length > 0 &&
  createElement(
    "div",
    {},
    createElement("h3", { class: "label" }, heading),
    createElement("ul", {}, ...items),
  );

// List pages are excluded, because they also link to entities that they only mention.
const extractCategories = (tags) => tags.flatMap((tag) => tag.match(/^Category:(.*)/)?.[1] ?? []);

function createExplanationItems({ rule, long_form, contexts, tags, words }) {
  const evidence = [
    ["Your rule", rule ? [rule] : []],
    ["Short for", long_form ? [long_form] : []],
    ["Related names here", contexts],
    ["Shared topics", extractCategories(tags)],
    ["Telling words", words],
  ].filter(([, values]) => values.length > 0);
  if (evidence.length === 0)
    return [createElement("li", {}, "The name itself is the best evidence.")];
  return evidence.map(([label, values]) =>
    createElement(
      "li",
      {},
      createElement("span", { class: "quiet" }, `${label}: `),
      values.slice(0, 4).join(", "),
    ),
  );
}

async function createLinkedHeader(link) {
  const entity = await fetchEntity(link.title);
  const attributes = [
    formatType(link),
    entity?.inlinks > 0 && formatCount(entity.inlinks, "link to it", "links to it"),
    link.link_only && "known from links only",
  ];
  return [
    createElement("div", { class: "heading" }, createArticleLink(link), createBookmarkButton(link)),
    createElement("p", { class: "kind" }, attributes.filter(Boolean).join(" · ")),
    createElement("p", {}, entity?.description),
    link.correction
      ? createElement("p", { class: "quiet" }, "You chose this link.")
      : createMeter(
          "div",
          createElement("span", { class: "quiet" }, "Confidence"),
          link.confidence,
        ),
  ];
}

const createUnlinkedHeader = (link) => [
  createElement("div", { class: "heading" }, link.text),
  createElement("p", { class: "kind" }, formatType(link)),
  createElement(
    "p",
    {},
    link.title
      ? `Not linked: its best sense has ${formatPercent(link.confidence)}, ` +
          `and the slider asks for ${formatPercent(getThreshold())}.`
      : link.correction
        ? "You chose no link for this name."
        : "No article is known for this name.",
  ),
];

// Returns the row of correction controls, and a factory of the buttons that choose a sense.
function createCorrectionControls({ span, text }, isLinked) {
  const mentionCount = findMentions(collapseWhitespace(text)).length;
  const checkbox = createElement("input", { type: "checkbox" });
  const createButton = (label, onclick, attributes = {}) =>
    createElement("button", { onclick, ...attributes }, label);
  const chooseSense = (title) =>
    runTask(async (signal) => {
      const { linkedDocument } = state;
      const entity = entityCache.get(title) ?? (await getJson("api/entity", { title }, signal));
      if (linkedDocument.source === state.linkedDocument.source)
        addCorrection(span, entity, checkbox.checked);
    });
  return {
    createChooseButton: ({ title }) =>
      createButton("Choose", () => chooseSense(title), { "aria-label": `Choose ${title}` }),
    actionRow: createElement(
      "div",
      { class: "row actions" },
      createButton("Search…", () => openCorrectionDialog(span, checkbox.checked)),
      isLinked && createButton("Remove link", () => addCorrection(span, null, checkbox.checked)),
      mentionCount > 1 && createElement("label", {}, checkbox, `All ${mentionCount} mentions`),
    ),
  };
}

export async function createTooltipContent(link, isLinked, hasKeyboardFocus, onClose) {
  const senses = (link.candidates ?? []).filter(({ title }) => !isLinked || title !== link.title);
  const linkShortcuts = isLinked ? "Enter opens · B bookmarks · Del removes · " : "";
  const shortcutHelp = `${linkShortcuts}C changes · ↓ goes inside · Esc closes`;
  const { actionRow, createChooseButton } = createCorrectionControls(link, isLinked);
  return [
    createElement(
      "div",
      {},
      ...(isLinked ? await createLinkedHeader(link) : createUnlinkedHeader(link)),
    ),
    isLinked &&
      link.explanation &&
      createSection("Why this one", createExplanationItems(link.explanation)),
    createSection(
      isLinked ? "Other senses" : "Possible senses",
      senses.map((sense) =>
        createMeter("li", createArticleLink(sense), sense.confidence, createChooseButton(sense)),
      ),
    ),
    actionRow,
    hasKeyboardFocus && createElement("p", { class: "keys" }, shortcutHelp),
    createElement("button", { class: "close", "aria-label": "Close", onclick: onClose }, "×"),
  ].filter(Boolean);
}
