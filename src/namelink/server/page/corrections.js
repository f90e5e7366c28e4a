// The user's corrections of the rendered text, with their storage and undo history.
//
// A correction is {id, name, entity, isNameWide, span, anchors}. `entity` is null for a removed
// link, and `span` is null if an edit removed its mention. Spans count UTF-16 units.
// Each change dispatches a "corrected" event, whose detail is {message, span}.
import {
  collapseWhitespace,
  createAnchor,
  findOccurrences,
  overlaps,
  resolveAnchor,
} from "./anchors.js";
import { showError } from "./api.js";
import { createOffsetConverter } from "./dom.js";
import { state, updateState } from "./state.js";

const MAX_ANCHORS = 10;
const unsavedCorrections = new Map(); // by storage key, if localStorage rejected them
let current = { key: null, corrections: [] };

export const getCorrections = () => current.corrections;
export const canRedo = () => current.redoStack.length > 0;
export const canUndo = () => current.undoStack.length > 0 || current.corrections.length > 0;
export const formatCorrection = ({ name, entity }) => `${name} → ${entity?.title ?? "no link"}`;

// Two multiplicative hashes, because crypto.subtle is undefined on a plain HTTP origin.
function computeStorageKey(text) {
  let [first, second] = [1, 1];
  for (let offset = 0; offset < text.length; offset++) {
    first = Math.imul(first ^ text.charCodeAt(offset), 0x01000193);
    second = Math.imul(second ^ text.charCodeAt(offset), 0x5bd1e995) ^ (second >>> 15);
  }
  return `namelink.corrections.${text.length}.${first >>> 0}.${second >>> 0}`;
}

function readCorrections(key) {
  try {
    return unsavedCorrections.get(key) ?? JSON.parse(localStorage.getItem(key)) ?? [];
  } catch {
    return []; // storage is blocked
  }
}

function setLatestVersion() {
  updateState({ correctionKeys: { ...state.correctionKeys, [current.origin]: current.key } });
}

function saveCorrections(corrections) {
  current.corrections = corrections;
  setLatestVersion();
  unsavedCorrections.delete(current.key);
  try {
    if (corrections.length > 0) localStorage.setItem(current.key, JSON.stringify(corrections));
    else localStorage.removeItem(current.key);
  } catch {
    unsavedCorrections.set(current.key, corrections);
    showError("The browser's storage is full or blocked. Export the corrections before a reload.");
  }
}

function reanchorCorrection(correction) {
  const occurrences = findOccurrences(current.text, correction.name);
  const spans = correction.anchors.map((anchor) =>
    resolveAnchor(current.text, occurrences, anchor),
  );
  const span = spans.find(Boolean) ?? null;
  return span ? anchorCorrection({ ...correction, span }) : { ...correction, span };
}

function anchorCorrection(correction) {
  const { name, span, isNameWide } = correction;
  const occurrences = findOccurrences(current.text, name);
  const spans = isNameWide ? [span, ...findMentions(name).slice(0, MAX_ANCHORS)] : [span];
  const anchors = spans.map((anchoredSpan) => ({
    ...createAnchor(current.text, occurrences, anchoredSpan),
    ...(isNameWide && { runnerUpScore: 0 }), // any mention of the name is a correct match
  }));
  return { ...correction, anchors };
}

// Carries over the corrections of the text's previous version, and returns those that do not fit.
function inheritCorrections(previousKey) {
  const storedIds = new Set(current.corrections.map(({ id }) => id));
  const inherited = readCorrections(previousKey)
    .filter(({ id }) => !storedIds.has(id))
    .map(reanchorCorrection);
  // If none fits, this may be an unrelated text, so they stay with the previous version only.
  if (inherited.some(({ span }) => span))
    saveCorrections(inherited.reduce(append, current.corrections));
  else if (current.corrections.length > 0) setLatestVersion();
  return inherited.filter(({ span }) => !span);
}

// Selects the corrections of `source`, whose predicted `links` have code point offsets.
// Dispatches "corrections-loaded" with the corrections that an edit left without a mention.
export function loadCorrections({ text, origin }, links) {
  const key = computeStorageKey(text);
  const toUtf16Offset = createOffsetConverter(text);
  for (const link of links)
    link.span = { start: toUtf16Offset(link.start), end: toUtf16Offset(link.end) };
  if (key !== current.key)
    current = { key, text, corrections: readCorrections(key), undoStack: [], redoStack: [] };
  Object.assign(current, { origin, links });
  const previousKey = state.correctionKeys[origin] ?? key;
  if (previousKey === key && current.corrections.length > 0) setLatestVersion();
  const detail = previousKey === key ? [] : inheritCorrections(previousKey);
  dispatchEvent(new CustomEvent("corrections-loaded", { detail }));
}

// Returns the predicted links that overlap `span`, by binary search.
function findOverlappingLinks(span) {
  const { links } = current;
  let [low, high] = [0, links.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (links[middle].span.end <= span.start) low = middle + 1;
    else high = middle;
  }
  while (high < links.length && links[high].span.start < span.end) high++;
  return links.slice(low, high);
}

const contains = (outer, inner) => outer.start <= inner.start && inner.end <= outer.end;

// Returns the spans of `name`, except inside a longer name, such as "York" in "New York".
export function findMentions(name) {
  const correctedSpans = current.corrections.flatMap(({ span }) => span ?? []);
  return findOccurrences(current.text, name).filter((span) =>
    [...findOverlappingLinks(span).map((link) => link.span), ...correctedSpans].every(
      (otherSpan) => !overlaps(span, otherSpan) || contains(span, otherSpan),
    ),
  );
}

function createCorrectedLink(correction, span) {
  const replacedLinks = findOverlappingLinks(span);
  const predictedLink = replacedLinks.find(
    (link) => contains(link.span, span) && contains(span, link.span),
  );
  return {
    span,
    text: current.text.slice(span.start, span.end),
    type: predictedLink?.type ?? "MISC",
    title: null,
    ...correction.entity,
    confidence: correction.entity ? 1 : 0,
    candidates: predictedLink?.candidates,
    replacedTitle: replacedLinks[0]?.title,
    correction,
  };
}

// Returns the links in text order. A correction replaces the earlier links that it overlaps.
export function getCorrectedLinks() {
  const { text, corrections } = current;
  if (corrections.length === 0) return current.links;
  const isTaken = new Uint8Array(text.length);
  const reserveSpan = ({ start, end }) =>
    !isTaken.subarray(start, end).includes(1) && isTaken.fill(1, start, end);
  const correctedLinks = corrections
    .filter(({ span }) => span)
    .reverse()
    .flatMap((correction) =>
      [correction.span, ...(correction.isNameWide ? findMentions(correction.name) : [])]
        .filter(reserveSpan)
        .map((span) => createCorrectedLink(correction, span)),
    );
  return [...correctedLinks, ...current.links.filter(({ span }) => reserveSpan(span))].sort(
    (first, second) => first.span.start - second.span.start,
  );
}

// Returns `corrections` with `correction` appended, and without those that it supersedes.
function append(corrections, correction) {
  const isSuperseded = ({ name, span, isNameWide }) =>
    span &&
    correction.span &&
    ((correction.isNameWide && name === correction.name) ||
      (!isNameWide && overlaps(span, correction.span)));
  return [...corrections.filter((earlier) => !isSuperseded(earlier)), correction];
}

function publishChange(corrections, message, span = null) {
  saveCorrections(corrections);
  dispatchEvent(new CustomEvent("corrected", { detail: { message, span } }));
}

function commitChange(corrections, message, span) {
  current.undoStack.push(current.corrections);
  current.redoStack = [];
  publishChange(corrections, message, span);
}

// Links the mention at `span` to `entity`, or to nothing if that is null.
export function addCorrection(span, entity, isNameWide) {
  const { title, url, type, fine_type, link_only } = entity ?? {};
  const correction = anchorCorrection({
    id: crypto.getRandomValues(new Uint32Array(2)).join("-"),
    name: collapseWhitespace(current.text.slice(span.start, span.end)),
    entity: entity && { title, url, type, fine_type, link_only },
    isNameWide,
    span,
  });
  const scope = isNameWide ? "in all mentions" : "in one mention";
  const message = `Corrected ${formatCorrection(correction)}, ${scope}.`;
  commitChange(append(current.corrections, correction), message, span);
}

export function discardCorrection(correction) {
  const corrections = current.corrections.filter(({ id }) => id !== correction.id);
  commitChange(corrections, `Discarded ${formatCorrection(correction)}.`);
}

// The history does not survive a reload, after which undo removes the latest correction.
export function undoCorrection() {
  if (!canUndo()) return;
  current.redoStack.push(current.corrections);
  publishChange(current.undoStack.pop() ?? current.corrections.slice(0, -1), "Undone.");
}

export function redoCorrection() {
  if (!canRedo()) return;
  current.undoStack.push(current.corrections);
  publishChange(current.redoStack.pop(), "Redone.");
}

addEventListener("storage", ({ key }) => {
  if (key === null || key !== current.key) return;
  Object.assign(current, { corrections: readCorrections(key), undoStack: [], redoStack: [] });
  dispatchEvent(new CustomEvent("corrected", { detail: { message: "Corrected in another tab." } }));
});
addEventListener("beforeunload", (event) => {
  if ([...unsavedCorrections.values()].some(({ length }) => length > 0)) event.preventDefault();
});
