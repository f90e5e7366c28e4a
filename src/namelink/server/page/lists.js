// Chip groups and paginated lists.
import { runForegroundTask } from "./api.js";
import { createElement } from "./dom.js";
import { updateHistoryState } from "./router.js";

const PAGE_SIZE = 20;
const MAX_INITIAL_ITEMS = 1000;

export const createChip = (label, href, attributes = {}) =>
  createElement("a", { class: "chip", href, ...attributes }, label);

export const createChipGroup = (heading, items) =>
  items.length > 0 &&
  createElement(
    "div",
    { class: "chips" },
    createElement("h3", { class: "label" }, heading),
    ...items,
  );

// Restores the previous list length after history navigation or a reload.
export const getInitialLimit = () =>
  Math.min(history.state?.listed ?? PAGE_SIZE, MAX_INITIAL_ITEMS);

// `loadItems(offset, limit, signal)` returns the next page. The list ends at `totalCount` items or
// at a page shorter than `limit`.
export function createPagedList(items, loadItems, buttonLabel, totalCount = Infinity) {
  const list = createElement("ul", {}, ...items);
  const isLastPage = (page, limit) => page.length < limit || list.children.length >= totalCount;
  async function appendNextPage(signal) {
    const page = await loadItems(list.children.length, PAGE_SIZE, signal);
    list.append(...page);
    updateHistoryState({ listed: list.children.length });
    page[0]?.querySelector("a[href], select").focus({ preventScroll: true });
    moreButton.hidden = isLastPage(page, PAGE_SIZE);
  }
  const onclick = () => runForegroundTask(appendNextPage);
  const moreButton = createElement("button", { class: "more", onclick }, buttonLabel);
  moreButton.hidden = isLastPage(items, getInitialLimit());
  return createElement("div", {}, list, moreButton);
}
