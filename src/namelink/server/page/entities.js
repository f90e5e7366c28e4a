// The list of a text's entities, in descending order of salience.
import { createBookmarkButton } from "./bookmarks.js";
import { createElement, formatType, getById } from "./dom.js";
import { focusMention, isLinked } from "./tooltip.js";

let entityRows = [];

function createEntityRow(mentions) {
  const { link } = mentions[0];
  const setHighlight = (isHighlighted) =>
    mentions.forEach((mention) => mention.classList.toggle("lit", isHighlighted));
  let clickCount = 0;
  const onclick = () => {
    const linkedMentions = mentions.filter(isLinked);
    focusMention(linkedMentions[clickCount++ % linkedMentions.length]);
  };
  const countLabel = createElement("span", { class: "count", title: "Mentions" });
  const item = createElement(
    "li",
    {
      class: mentions.some(({ link }) => link.correction) ? "entity corrected" : "entity",
      "data-type": link.type,
      onpointerenter: () => setHighlight(true),
      onpointerleave: () => setHighlight(false),
    },
    createElement(
      "button",
      { class: "title", title: "Go to its next mention", onclick },
      link.title,
    ),
    createElement("span", { class: "fine" }, formatType(link)),
    countLabel,
    createBookmarkButton(link),
  );
  return { item, countLabel, mentions };
}

// An entity that a correction introduced follows the entity that it replaced, or else is last.
export function renderEntityList(entities, mentions) {
  const ranksByTitle = new Map(entities.map(({ title }, rank) => [title, rank]));
  ranksByTitle.delete(null);
  const getRank = ([{ link }]) =>
    ranksByTitle.get(link.title) ?? (ranksByTitle.get(link.replacedTitle) ?? entities.length) + 0.5;
  const mentionsByTitle = Map.groupBy(mentions, ({ link }) => link.title);
  mentionsByTitle.delete(null);
  entityRows = [...mentionsByTitle.values()]
    .sort((first, second) => getRank(first) - getRank(second))
    .map(createEntityRow);
  const fragment = document.createDocumentFragment();
  for (const { item } of entityRows) fragment.append(item);
  getById("entities").replaceChildren(fragment);
}

export function updateEntityCounts() {
  for (const { item, countLabel, mentions } of entityRows) {
    const countText = `${mentions.filter(isLinked).length}`;
    if (countLabel.textContent !== countText) countLabel.textContent = countText;
    item.hidden = countText === "0";
  }
  const visibleCount = entityRows.filter(({ item }) => !item.hidden).length;
  getById("entity-count").textContent = visibleCount.toLocaleString("en");
}
