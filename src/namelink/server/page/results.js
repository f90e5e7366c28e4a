// Search results: the documents that mention all of the query entities.
import { getJson } from "./api.js";
import { createBookmarkButton } from "./bookmarks.js";
import { createTimeElement, formatDateRange } from "./dates.js";
import {
  createArticleLink,
  createElement,
  createOffsetConverter,
  formatCount,
  formatType,
} from "./dom.js";
import { createChip, createChipGroup, createPagedList, getInitialLimit } from "./lists.js";
import { buildKeyQuery, buildSearchHash, formatEntityLabel } from "./search-query.js";
import { buildHash } from "./state.js";
import { createTimeline } from "./timeline.js";

export const fetchSuggestions = async (prefix, signal) =>
  (await getJson("api/search/suggest", { prefix }, signal)).entities;

const getKeys = (entities) => entities.map(({ key }) => key);

function createSnippet({ start, end, text, mentions }, documentLength) {
  const toUtf16Offset = createOffsetConverter(text);
  const paragraph = createElement("p", { dir: "auto" }, start > 0 && "… ");
  let cursor = 0;
  for (const mention of mentions) {
    const markStart = toUtf16Offset(mention.start - start);
    const markEnd = toUtf16Offset(mention.end - start);
    paragraph.append(
      text.slice(cursor, markStart),
      createElement("mark", {}, text.slice(markStart, markEnd)),
    );
    cursor = markEnd;
  }
  paragraph.append(text.slice(cursor), end < documentLength ? " …" : "");
  return paragraph;
}

function createHitItem({ id, number, headline, source, date, mentions, snippets, length }, query) {
  const href = buildHash("story", [["number", number], ...query]);
  const metadata = new Set([source, `${id}`, formatCount(mentions, "mention")].filter(Boolean));
  return createElement(
    "li",
    { class: "hit" },
    createElement("h3", { dir: "auto" }, createElement("a", { href }, headline)),
    createElement(
      "div",
      { class: "quiet" },
      ...(date ? [createTimeElement(date), " · "] : []),
      [...metadata].join(" · "),
    ),
    ...snippets.map((snippet) => createSnippet(snippet, length)),
  );
}

function createQueryEntityItem(entity, queryEntities, dateQuery) {
  const label = entity.title ?? entity.name;
  const otherEntities = queryEntities.filter((queryEntity) => queryEntity !== entity);
  const removalHash = buildSearchHash(getKeys(otherEntities), dateQuery);
  return createElement(
    "li",
    { class: "entity", "data-type": entity.type, title: entity.description ?? "" },
    createArticleLink({ title: label, url: entity.url }, { class: "article" }),
    createElement("span", { class: "fine" }, formatType(entity)),
    entity.title && createBookmarkButton(entity),
    queryEntities.length > 1 && createChip("×", removalHash, { "aria-label": `Remove ${label}` }),
  );
}

// Each chip links to a search for its entity together with `baseEntities`.
const createEntityChips = (entities, baseEntities = [], dateQuery = []) =>
  entities.map((entity) =>
    createChip(
      `${formatEntityLabel(entity)} · ${entity.documents}`,
      buildSearchHash(getKeys([...baseEntities, entity]), dateQuery),
    ),
  );

// The service resolves a key that is not indexed as a name, so "Moon" may give Moon Jae-in. Such an
// entity is only an alternative.
function requireKeys(results, keys) {
  const { entities, alternatives } = results;
  const unknown = keys.filter((key) => !entities.some((entity) => entity.key === key));
  if (unknown.length === 0) return { ...results, isAmbiguous: alternatives.length > 0 };
  const titles = unknown.map((key) => key.replace(/^#/, ""));
  const emptyResults = { total: 0, documents: [], entities: [], related: [], periods: [] };
  return { ...emptyResults, titles, unknown: titles, alternatives: [...entities, ...alternatives] };
}

function formatSummary({ titles, unknown, total, isAmbiguous }, dateRange) {
  if (unknown.length > 0)
    return `${isAmbiguous ? "Several entities go by" : "No document mentions"} “${unknown[0]}”.`;
  const subject = formatCount(total, "document mentions", "documents mention");
  return `${[subject, titles.join(" and "), formatDateRange(dateRange)].join(" ").trim()}.`;
}

export async function buildResults(query, signal) {
  const queryTerms = [...query.getAll("key"), ...query.getAll("entity")];
  const dateQuery = [...query].filter(([name, value]) => /^(since|until)$/.test(name) && value);
  const dateRange = Object.fromEntries(dateQuery);
  const entityQuery = queryTerms.map((term) => ["entity", term]);
  const fetchResults = (offset, limit, signal, filterQuery = dateQuery) =>
    getJson(
      "api/search",
      [...entityQuery, ...filterQuery, ["offset", offset], ["limit", limit]],
      signal,
    );
  // The timeline also shows the periods outside the date range.
  const responses = await Promise.all([
    fetchResults(0, getInitialLimit(), signal),
    ...(dateQuery.length > 0 ? [fetchResults(0, 1, signal, [])] : []),
  ]);
  const [results, unfilteredResults = results] = responses.map((response) =>
    requireKeys(response, query.getAll("key")),
  );
  const { titles, unknown, total, entities, related } = results;
  const hitQuery = [...buildKeyQuery(getKeys(entities)), ...dateQuery];
  const createHits = ({ documents }) => documents.map((hit) => createHitItem(hit, hitQuery));
  const loadHits = async (...pageArguments) => createHits(await fetchResults(...pageArguments));
  const needsSuggestions = unknown.length > 0 && results.alternatives.length === 0;
  const alternatives = needsSuggestions
    ? await fetchSuggestions(unknown[0].split(" (")[0], signal)
    : results.alternatives;
  const buildRangeHash = (range) => buildSearchHash(getKeys(entities), Object.entries(range));
  const summary = createElement(
    "p",
    { role: "status", tabindex: -1, class: "quiet" },
    formatSummary(results, dateRange),
    ...(dateQuery.length > 0 && unknown.length === 0
      ? [" ", createElement("a", { href: buildRangeHash({}) }, "Show all dates")]
      : []),
  );
  const timeline = createTimeline(unfilteredResults, dateRange, buildRangeHash);
  const elements = [
    createElement(
      "ul",
      { class: "searched" },
      ...entities.map((entity) => createQueryEntityItem(entity, entities, dateQuery)),
    ),
    summary,
    queryTerms.length === 1 &&
      createChipGroup(
        unknown.length === 0 ? "Or did you mean" : "Did you mean",
        createEntityChips(alternatives),
      ),
    timeline,
    createChipGroup("Narrow by", createEntityChips(related, entities, dateQuery)),
    createPagedList(createHits(results), loadHits, "More documents", total),
  ];
  const selectedBar = timeline?.querySelector(`[id="${CSS.escape(document.activeElement.id)}"]`);
  return {
    elements,
    title: titles.join(" and "),
    focusTarget: selectedBar ?? summary,
    inputValue: titles.length === 1 ? titles[0] : "",
    inputEntity: queryTerms.length === 1 && entities[0],
  };
}
