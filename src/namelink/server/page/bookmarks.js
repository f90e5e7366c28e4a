// Bookmarked entities, persisted in localStorage.
import { createArticleLink, createElement, getById, queryAll } from "./dom.js";
import { buildSearchHash } from "./search-query.js";
import { state } from "./state.js";

const STORAGE_KEY = "namelink.bookmarks";
let bookmarksByTitle = new Map();

function loadBookmarks() {
  try {
    const entities = JSON.parse(localStorage.getItem(STORAGE_KEY) ?? "[]");
    bookmarksByTitle = new Map(entities.map((entity) => [entity.title, entity]));
  } catch {
    // Storage is blocked or its value is invalid, so bookmarks are kept in memory only.
  }
  renderBookmarks();
}

// The key of an entity with an article is its title.
const createSearchLink = (title) =>
  createElement(
    "a",
    { class: "find", href: buildSearchHash([title]), "aria-label": `Search for ${title}` },
    "Search",
  );

function renderBookmarks() {
  const rows = [...bookmarksByTitle.values()].map((entity) =>
    createElement(
      "li",
      { class: "entity", "data-type": entity.type },
      createArticleLink(entity, { class: "title" }),
      state.service?.searchable && createSearchLink(entity.title),
      createBookmarkButton(entity),
    ),
  );
  const hadFocus = getById("bookmarks").contains(document.activeElement);
  getById("bookmarks").replaceChildren(...rows);
  if (hadFocus) getById("bookmarks-heading").focus();
  getById("no-bookmarks").hidden = bookmarksByTitle.size > 0;
  for (const button of queryAll(".star")) {
    button.ariaPressed = bookmarksByTitle.has(button.dataset.title);
  }
}

export function toggleBookmark({ title, url, type }) {
  if (!bookmarksByTitle.delete(title)) bookmarksByTitle.set(title, { title, url, type });
  renderBookmarks();
  localStorage.setItem(STORAGE_KEY, JSON.stringify([...bookmarksByTitle.values()]));
}

export const createBookmarkButton = (entity) =>
  createElement("button", {
    class: "star",
    "data-title": entity.title,
    "aria-label": `Bookmark ${entity.title}`,
    "aria-pressed": bookmarksByTitle.has(entity.title),
    // Ignore the second click of a double click, which would hit the row that moved up.
    onclick: ({ detail: clickCount }) => clickCount < 2 && toggleBookmark(entity),
  });

addEventListener("storage", loadBookmarks);
addEventListener("connected", renderBookmarks);
loadBookmarks();
