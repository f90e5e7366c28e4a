// The list of corrections, their status notice and their keyboard shortcuts.
import { getSelectedSpan, openCorrectionDialog } from "./correction-dialog.js";
import {
  addCorrection,
  canRedo,
  canUndo,
  discardCorrection,
  formatCorrection,
  getCorrections,
  redoCorrection,
  undoCorrection,
} from "./corrections.js";
import { addListener, createElement, formatCount, getById, queryAll } from "./dom.js";

export function showCorrectionNotice(message, offersUndo = false) {
  getById("correction-notice").hidden = !message;
  getById("correction-status").textContent = message;
  getById("notice-undo").hidden = !offersUndo;
}

function createCorrectionItem(correction) {
  const label = formatCorrection(correction);
  const scope = correction.isNameWide ? "all mentions" : "one mention";
  // Ignore the second click of a double click, which would hit the row that moved up.
  const onclick = ({ detail: clickCount }) => clickCount < 2 && discardCorrection(correction);
  return createElement(
    "li",
    {},
    createElement("span", {}, label),
    createElement("span", { class: "fine" }, correction.span ? scope : "not in this text"),
    createElement("button", { "aria-label": `Discard ${label}`, onclick }, "×"),
  );
}

function renderCorrections() {
  const corrections = getCorrections();
  const hadFocus = getById("corrections").contains(document.activeElement);
  getById("corrections").replaceChildren(...corrections.map(createCorrectionItem));
  if (hadFocus) getById("corrections-heading").focus();
  getById("no-corrections").hidden = corrections.length > 0;
  getById("undo").ariaDisabled = !canUndo();
  getById("redo").ariaDisabled = !canRedo();
  for (const button of queryAll("[data-corrections]"))
    button.hidden = !corrections.some(({ span }) => span);
}

addEventListener("corrections-loaded", ({ detail: unanchoredCorrections }) => {
  renderCorrections();
  const { length } = unanchoredCorrections;
  const subject = formatCount(length, "correction does", "corrections do");
  const labels = unanchoredCorrections.map(formatCorrection).join("; ");
  showCorrectionNotice(
    length > 0
      ? `${subject} not fit the edited text: ${labels}. ` +
          "The previous version of the text keeps its corrections."
      : "",
  );
});
addEventListener("corrected", ({ detail }) => {
  renderCorrections();
  showCorrectionNotice(detail.message, canUndo());
});

addListener("link-name", "click", () => openCorrectionDialog(getSelectedSpan()));
addListener("undo", "click", undoCorrection);
addListener("redo", "click", redoCorrection);
addListener("notice-undo", "click", undoCorrection);
addListener("notice-dismiss", "click", () => showCorrectionNotice(""));

document.addEventListener("keydown", (event) => {
  const { target, shiftKey } = event;
  if (getById("read").hidden || event.altKey || target.closest("dialog, select")) return;
  const hasModifier = event.ctrlKey || event.metaKey;
  const span = target.closest(".name")?.link.span;
  const removeLink = span && (() => addCorrection(span, null, shiftKey));
  const actionsByKey = hasModifier
    ? { z: shiftKey ? redoCorrection : undoCorrection, y: redoCorrection }
    : {
        l: () => openCorrectionDialog(getSelectedSpan()),
        c: span && (() => openCorrectionDialog(span, shiftKey)),
        delete: removeLink,
        backspace: removeLink,
      };
  const action = actionsByKey[event.key.toLowerCase()];
  if (!action) return;
  event.preventDefault();
  action();
});
