// Hash routing: each view has a hash such as #/search?entity=Oslo, so Back and reloads work.
import { runForegroundTask } from "./api.js";
import { getById, queryAll } from "./dom.js";
import { hideTooltip } from "./tooltip.js";

const viewsByName = new Map();
let renderedHash;

// `renderView(query, signal)` fills the section and returns {title, focusTarget}, or a hash to
// redirect to.
export const registerView = (name, sectionId, tabId, renderView) =>
  viewsByName.set(name, { sectionId, tabId, renderView });

export function navigateTo(hash) {
  if (hash !== location.hash) history.pushState(null, "", hash);
  return renderCurrentRoute();
}

export const renderCurrentRoute = () =>
  runForegroundTask(async (signal) => {
    const { scroll: scrollOffset = 0, left: followedHref } = history.state ?? {};
    const [, viewName, queryString] = location.hash.match(/^#?\/?([^?]*)(.*)/s);
    const { sectionId, tabId, renderView } = viewsByName.get(viewName) ?? viewsByName.get("");
    const viewResult = await renderView(new URLSearchParams(queryString), signal);
    signal.throwIfAborted();
    if (typeof viewResult === "string") return location.replace(viewResult);
    hideTooltip();
    for (const section of queryAll("[data-view]"))
      section.hidden = section.dataset.view !== sectionId;
    for (const link of queryAll("nav [id]")) link.ariaCurrent = link.id === tabId;
    if (tabId !== "to-search") getById(tabId).href = location.hash || "#/";
    document.title = [viewResult.title, "namelink"].filter(Boolean).join(" · ");
    const followedLink =
      followedHref && [...queryAll(`#${sectionId} a`)].find((link) => link.href === followedHref);
    (followedLink || viewResult.focusTarget)?.focus({ preventScroll: true });
    scrollTo(0, scrollOffset);
    renderedHash = location.hash;
  });

// The history entry stores the scroll offset and the followed link, which Back restores.
export const updateHistoryState = (changes) =>
  history.replaceState({ ...history.state, ...changes }, "");
history.scrollRestoration = "manual";
// A scrollend event just after Back belongs to the previous route, and must be ignored.
addEventListener("scrollend", () => {
  if (location.hash === renderedHash) updateHistoryState({ scroll: scrollY });
});
addEventListener("click", ({ target }) => {
  const link = target.closest('a[href^="#"]');
  if (link) updateHistoryState({ scroll: scrollY, left: link.href });
});
addEventListener("hashchange", renderCurrentRoute);
