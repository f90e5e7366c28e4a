// Finds the occurrences of a name in a text, and re-anchors a mention after the text is edited,
// by its surrounding text. All offsets count UTF-16 units.

const CONTEXT_LENGTH = 40;
const MIN_MATCH_LENGTH = 12;
// A character that continues a word, in the scripts that separate words with spaces.
const WORD_CHARACTER = String.raw`[[\p{L}\p{N}\p{M}]--[\p{scx=Han}\p{scx=Hira}\p{scx=Kana}\p{sc=Hang}\p{sc=Thai}]]`;
const WORD_INTERIOR = new RegExp(`(?<=${WORD_CHARACTER})${WORD_CHARACTER}`, "vy");

export const collapseWhitespace = (text) => text.replace(/\s+/g, " ");
export const overlaps = (first, second) => first.start < second.end && second.start < first.end;

function isInsideWord(text, offset) {
  WORD_INTERIOR.lastIndex = offset;
  return WORD_INTERIOR.test(text);
}

// Returns the span without its outer whitespace, extended to whole words.
export function snapToWords(text, { start, end }) {
  while (start < end && /\s/.test(text[start])) start++;
  while (start < end && /\s/.test(text[end - 1])) end--;
  if (start === end) return { start, end };
  while (isInsideWord(text, start)) start--;
  while (isInsideWord(text, end)) end++;
  return { start, end };
}

// Returns the spans of `name` as whole words. Any whitespace in `text` matches a space.
export function findOccurrences(text, name, flags = "") {
  const pattern = name.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&").replaceAll(" ", "\\s+");
  return [...text.matchAll(new RegExp(pattern, `g${flags}`))]
    .map((match) => ({ start: match.index, end: match.index + match[0].length }))
    .filter(({ start, end }) => !isInsideWord(text, start) && !isInsideWord(text, end));
}

export const getContext = (text, { start, end }) => ({
  prefix: collapseWhitespace(text.slice(Math.max(start - CONTEXT_LENGTH, 0), start)),
  suffix: collapseWhitespace(text.slice(end, end + CONTEXT_LENGTH)),
});

// Counts the characters that two contexts share, outwards from the name.
function countMatchingCharacters(expected, actual) {
  const countSide = (side, getIndex) => {
    let count = 0;
    while (
      count < expected[side].length &&
      expected[side].at(getIndex(count)) === actual[side].at(getIndex(count))
    )
      count++;
    return count;
  };
  return countSide("prefix", (count) => -1 - count) + countSide("suffix", (count) => count);
}

const scoreOccurrences = (text, occurrences, context) =>
  occurrences.map((span) => countMatchingCharacters(context, getContext(text, span)));
const findMaximum = (scores) => scores.reduce((best, score) => Math.max(best, score), 0);

export function createAnchor(text, occurrences, span) {
  const context = getContext(text, span);
  const index = occurrences.findIndex(({ start }) => start === span.start);
  const otherOccurrences = occurrences.filter(({ start }) => start !== span.start);
  // A match must beat this score, so that a deleted mention's anchor does not move to another.
  const runnerUpScore = findMaximum(scoreOccurrences(text, otherOccurrences, context));
  return { ...context, index, occurrenceCount: occurrences.length, runnerUpScore };
}

// Returns the one of `occurrences` that `anchor` refers to, or undefined if there is no sure match.
export function resolveAnchor(text, occurrences, anchor) {
  const scores = scoreOccurrences(text, occurrences, anchor);
  const bestScore = findMaximum(scores);
  if (bestScore < Math.min(MIN_MATCH_LENGTH, anchor.prefix.length + anchor.suffix.length)) return;
  if (occurrences.length === anchor.occurrenceCount && scores[anchor.index] === bestScore)
    return occurrences[anchor.index];
  if (bestScore > anchor.runnerUpScore) return occurrences[scores.indexOf(bestScore)];
}
