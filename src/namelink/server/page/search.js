// The views of the search index: the entity overview, the search results and a single document.
import { getJson } from "./api.js";
import { createTimeElement } from "./dates.js";
import { addListener, createElement, formatCount, getById } from "./dom.js";
import { buildOverview } from "./overview.js";
import { renderSource } from "./reader.js";
import { buildResults, fetchSuggestions } from "./results.js";
import { navigateTo, registerView } from "./router.js";
import { formatEntityLabel } from "./search-query.js";
import { buildHash, state } from "./state.js";

// A datalist only inserts text, so the key of each label that the input has offered is kept here.
const keysByLabel = new Map();

function registerLabel(entity) {
  const label = formatEntityLabel(entity);
  keysByLabel.set(label, entity.key);
  return label;
}

registerView("search", "search", "to-search", async (query, signal) => {
  const hasEntities = query.has("key") || query.has("entity");
  const {
    elements,
    title,
    focusTarget,
    inputValue = "",
    inputEntity,
  } = await (hasEntities ? buildResults : buildOverview)(query, signal);
  getById("results").replaceChildren(...elements.filter(Boolean));
  getById("search").classList.toggle("answered", hasEntities);
  getById("entity").value = inputEntity ? registerLabel(inputEntity) : inputValue;
  state.hasSearched = true;
  return { title, focusTarget };
});

function returnToResults(event) {
  if (!state.hasSearched) return; // the document's URL was opened directly
  event.preventDefault();
  history.back();
}

registerView("story", "read", "to-search", async (query, signal) => {
  const documentNumber = query.get("number");
  const { id, headline, source, date, kind, text, entities } = await getJson(
    "api/search/document",
    { number: documentNumber },
    signal,
  );
  const highlights = entities.filter(
    ({ key, title, name }) => query.has("key", key) || query.has("entity", title ?? name),
  );
  query.delete("number");
  const heading = [
    createElement("a", { href: buildHash("search", query), onclick: returnToResults }, "← Results"),
    !text.startsWith(headline.replace(/…$/, "")) && createElement("h2", {}, headline),
    createElement(
      "p",
      { class: "quiet" },
      ...(date ? [createTimeElement(date), " · "] : []),
      [...new Set([source, `${id}`])].filter(Boolean).join(" · "),
    ),
  ].filter(Boolean);
  const indexedSource = {
    origin: `story ${documentNumber}`,
    text,
    markdown: kind === "markdown",
    name: `${id}`,
    indexedNumber: Number(documentNumber),
  };
  return {
    ...(await renderSource(indexedSource, signal, { heading, highlights })),
    title: headline,
  };
});

addListener("search-form", "submit", () => {
  const queryTerm = getById("entity").value.trim();
  const key = keysByLabel.get(queryTerm);
  navigateTo(buildHash("search", key ? { key } : queryTerm && { entity: queryTerm }));
});

addListener("entity", "input", async ({ target }) => {
  const prefix = target.value;
  const entities = prefix ? await fetchSuggestions(prefix).catch(() => []) : [];
  if (prefix !== target.value) return;
  const options = entities.map(
    (entity) => new Option(formatCount(entity.documents, "document"), registerLabel(entity)),
  );
  getById("suggestions").replaceChildren(...options);
});
