// The input view for a text, a file or a URL. A typed draft is never discarded.
import { postJson, runForegroundTask, uploadFile } from "./api.js";
import { addListener, createElement, getById } from "./dom.js";
import { linkSource } from "./reader.js";
import { navigateTo, registerView } from "./router.js";
import { buildHash, state, updateState } from "./state.js";

const EXAMPLE_TEXT = `In 1962 John Glenn left Florida in a capsule that a guide, Marta Quillfeather, \
calls “smaller than my car”. Seven years later NASA put Neil Armstrong on the \
Moon, and Armstrong called Houston to say that he had landed.

The Soviet Union had been first into orbit, with Yuri Gagarin. Today the old \
rivals work with Japan, Canada and the European Space Agency.

Probes have since visited Mercury, Venus and Mars.`;

const openSource = (loadSource) =>
  runForegroundTask(async (signal) => {
    const source = { origin: Date.now(), ...(await loadSource(signal)) };
    if (!source.text.trim())
      throw new Error(["The input contains no text.", ...(source.warnings ?? [])].join(" "));
    await linkSource(source, signal);
    updateState({ source });
    await navigateTo(buildHash("read"));
  });

export const openTextFile = (file) =>
  openSource(async (signal) => {
    const response = await uploadFile(
      `api/text?name=${encodeURIComponent(file.name)}`,
      file,
      signal,
    );
    return { ...(await response.json()), name: file.name };
  });

const hasTypedDraft = () => state.draft.typed && state.draft.text.trim() !== "";

function replaceDraft(draft) {
  const savedDrafts = state.shelf.filter(({ origin }) => origin !== draft.origin);
  updateState({ draft, shelf: hasTypedDraft() ? [state.draft, ...savedDrafts] : savedDrafts });
  renderDraft();
  getById("text").focus();
}

function renderDraft() {
  if (getById("text").value !== state.draft.text) getById("text").value = state.draft.text;
  getById("markdown").checked = state.draft.markdown;
  const createRestoreButton = (draft) =>
    createElement(
      "button",
      { onclick: () => replaceDraft(draft) },
      `Bring back “${draft.text.trim().slice(0, 120)}”`,
    );
  getById("shelf").replaceChildren(...state.shelf.map(createRestoreButton));
}

function saveDraft() {
  const [text, markdown] = [getById("text").value, getById("markdown").checked];
  updateState({ draft: { origin: state.draft.origin, text, markdown, typed: true } });
}

registerView("", "compose", "to-read", () => ({ focusTarget: getById("text") }));

addListener("text-form", "input", ({ target }) => target.type !== "file" && saveDraft());
addListener("text-form", "submit", () => openSource(() => state.draft));
addListener("text", "keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey))
    getById("text-form").requestSubmit();
});
addListener("example", "click", () => openSource(() => ({ text: EXAMPLE_TEXT, markdown: false })));
addListener("address-form", "submit", () => {
  const inputValue = getById("address").value.trim();
  const url = inputValue.includes("://") ? inputValue : `https://${inputValue}`;
  openSource(async (signal) => (await postJson("api/fetch", { url }, signal)).json());
});

addListener("edit", "click", () => {
  // A draft is linked afresh, even if it is the text of an indexed document.
  const source = { ...state.linkedDocument.source, indexedNumber: undefined };
  // The draft may be a newer version of this source, and the example never replaces a typed draft.
  const shouldKeepDraft =
    hasTypedDraft() && (source.origin === state.draft.origin || source.text === EXAMPLE_TEXT);
  const savedDraft = state.shelf.find(({ origin }) => origin === source.origin);
  if (!shouldKeepDraft) replaceDraft(savedDraft ?? source);
  navigateTo(buildHash(""));
});

// The user may have started typing before this script loaded.
if (getById("text").value && !state.draft.text) saveDraft();
renderDraft();
