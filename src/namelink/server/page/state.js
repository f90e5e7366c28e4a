// Application state. The URL hash selects the view, and this object holds everything else.

export const state = {
  service: null, // the /health response
  // The content of the text area. All versions of one text have the same `origin` id.
  draft: { origin: 0, text: "", markdown: false, typed: false },
  shelf: [], // typed drafts that were replaced by another text and can be restored
  source: null, // the user's input for the reader view: {origin, text, markdown, name}
  method: null,
  thresholds: {}, // the confidence threshold of each method, in percent
  correctionKeys: {}, // by origin, the storage key of its latest corrected version
  linkedDocument: null, // the rendered document: {source, method}
  hasSearched: false, // whether history.back() from an indexed document stays in this application
  table: null, // the table being matched
};

// These fields are saved in sessionStorage, so that they survive a reload.
const PERSISTED_FIELDS = ["draft", "shelf", "source", "method", "thresholds", "correctionKeys"];
const unsavedFields = new Set();

export function updateState(changes) {
  Object.assign(state, changes);
  for (const field of PERSISTED_FIELDS.filter((name) => name in changes)) {
    try {
      sessionStorage.removeItem(`namelink.${field}`);
      sessionStorage.setItem(`namelink.${field}`, JSON.stringify(state[field]));
      unsavedFields.delete(field);
    } catch {
      unsavedFields.add(field); // the quota is exceeded, or storage is blocked
    }
  }
}

try {
  for (const field of PERSISTED_FIELDS) {
    state[field] = JSON.parse(sessionStorage.getItem(`namelink.${field}`)) ?? state[field];
  }
} catch {
  // Storage is blocked, so the default state applies.
}

export const hasUnsavedChoices = () => state.table?.columns.some((column) => column.isDirty);

addEventListener("beforeunload", (event) => {
  const hasUnsavedDraft =
    (unsavedFields.has("draft") && state.draft.typed) || unsavedFields.has("shelf");
  if (hasUnsavedDraft || hasUnsavedChoices()) event.preventDefault();
});

export const getThreshold = () => state.thresholds[state.linkedDocument.method] / 100;

export function buildHash(viewName, query = []) {
  const queryString = `${new URLSearchParams(query)}`;
  return `#/${viewName}${queryString && "?"}${queryString}`;
}

// The entry of the method menu that selects the stored links of an indexed document.
export const INDEXED_METHOD = "as indexed";

export const buildMethodFields = (source, method) =>
  method === INDEXED_METHOD ? { indexed_number: source.indexedNumber } : { method };
