// A bar chart of the indexed entities with the highest document counts.
import { getJson } from "./api.js";
import { createBookmarkButton } from "./bookmarks.js";
import { createBar, createElement, formatType, getById } from "./dom.js";
import { createChip, createChipGroup, createPagedList, getInitialLimit } from "./lists.js";
import { buildSearchHash } from "./search-query.js";
import { buildHash } from "./state.js";

const FILTER_QUERIES = {
  All: {},
  People: { types: "PER" },
  Places: { types: "LOC" },
  Organisations: { types: "ORG" },
  Other: { types: "MISC" },
  "No article": { unlinked: true },
};

const createEntityRow = (entity, maxDocumentCount) =>
  createElement(
    "li",
    { class: "entity counted", "data-type": entity.type },
    createElement(
      "a",
      { class: "title", href: buildSearchHash([entity.key]) },
      createElement(
        "span",
        {},
        entity.title ?? entity.name,
        createElement("span", { class: "fine" }, formatType(entity)),
      ),
      createBar(entity.documents / maxDocumentCount),
      createElement("span", { class: "count" }, entity.documents.toLocaleString("en")),
    ),
    entity.title ? createBookmarkButton(entity) : createElement("span", { class: "no-star" }),
  );

function createFilterChip(label, query) {
  const href = buildHash("search", query);
  return createChip(label, href, { "aria-current": href === location.hash });
}

export async function buildOverview(query, signal) {
  const fetchEntities = async (offset, limit, signal) =>
    (await getJson("api/search/entities", { ...Object.fromEntries(query), offset, limit }, signal))
      .entities;
  const entities = await fetchEntities(0, getInitialLimit(), signal);
  const createRows = (page) => page.map((entity) => createEntityRow(entity, entities[0].documents));
  const loadRows = async (...pageArguments) => createRows(await fetchEntities(...pageArguments));
  const fineTypes = new Set(entities.map(({ fine_type }) => fine_type).filter(Boolean));
  const elements = [
    createChipGroup(
      "Type",
      Object.entries(FILTER_QUERIES).map(([label, filterQuery]) =>
        createFilterChip(label, filterQuery),
      ),
    ),
    query.has("types") &&
      createChipGroup(
        "Fine type",
        [...fineTypes].map((fine_type) =>
          createFilterChip(formatType({ fine_type }), { types: fine_type }),
        ),
      ),
    createElement(
      "h3",
      { class: "label" },
      entities.length > 0 ? "In the most documents" : "None is indexed",
    ),
    createPagedList(createRows(entities), loadRows, "More entities"),
  ];
  // On a touch device, focusing the input would open the virtual keyboard over the chart.
  const focusTarget = matchMedia("(pointer: fine)").matches ? getById("entity") : null;
  return { elements, title: "Search", focusTarget };
}
