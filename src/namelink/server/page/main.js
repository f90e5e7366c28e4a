// The page's entry point.
import "./editor.js";
import { formatCount, getById } from "./dom.js";
import "./file-input.js";
import "./export.js";
import { renderCurrentRoute } from "./router.js";
import "./search.js";
import { state } from "./state.js";

const RETRY_DELAY_MS = 3000;

document.addEventListener("submit", (event) => event.preventDefault());

addEventListener("connected", () => {
  const { kb, searchable } = state.service;
  getById("kb").textContent = `${kb.name} · ${formatCount(kb.entities, "entity", "entities")}`;
  getById("document").lang = kb.language;
  getById("to-search").hidden = !searchable;
});

async function retryUntilConnected() {
  if (state.service) return;
  await renderCurrentRoute();
  setTimeout(retryUntilConnected, RETRY_DELAY_MS);
}
retryUntilConnected();
