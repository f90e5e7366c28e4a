// Tooltip positioning, and its hover, focus, touch and keyboard handling.
import { toggleBookmark } from "./bookmarks.js";
import { getById } from "./dom.js";
import { createTooltipContent } from "./tooltip-content.js";

const GAP_PX = 8;
const MAX_LAYOUT_FRAMES = 10;
const tooltip = getById("tooltip");
const textContainer = getById("document");
let activeMention = null;
let hoveredElement = null; // a mention, the tooltip or null
let pointerPosition = {};
let hoverTimerId = 0;
let isPinned = false; // whether the tooltip stays open when the pointer is elsewhere
let isTouchInput = false;

export const isLinked = (mention) => mention.classList.contains("linked");
const getTargetMention = (event) => event.target.closest(".name");

export function hideTooltip() {
  clearTimeout(hoverTimerId);
  activeMention?.removeAttribute("aria-describedby");
  activeMention = null;
  tooltip.hidden = true;
}

function dismissTooltip() {
  if (tooltip.contains(document.activeElement)) activeMention.focus({ preventScroll: true });
  hideTooltip();
}

// A block has an estimated height until it is visible, so scrolling to a mention can move it.
async function scrollToMention(mention) {
  let previousTop = null;
  for (let frame = 0; frame < MAX_LAYOUT_FRAMES && mention === activeMention; frame++) {
    mention.scrollIntoView({ block: "nearest" });
    await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
    const { top } = mention.getBoundingClientRect();
    if (top === previousTop) return;
    previousTop = top;
  }
}

async function showTooltip(mention, { pinned = false, shouldScroll = false } = {}) {
  hideTooltip();
  activeMention = mention;
  isPinned = pinned;
  if (shouldScroll) await scrollToMention(mention);
  const elements = await createTooltipContent(
    mention.link,
    isLinked(mention),
    mention.matches(":focus-visible"),
    dismissTooltip,
  );
  if (activeMention !== mention) return;
  tooltip.replaceChildren(...elements);
  tooltip.dataset.type = mention.link.type;
  tooltip.hidden = false;
  tooltip.scrollTop = 0;
  mention.setAttribute("aria-describedby", "tooltip");
  positionTooltip(mention);
}

const clamp = (value, minimum, maximum) => Math.max(minimum, Math.min(value, maximum));

// Returns the size of the viewport without the entity list, which the tooltip must not cover.
function getAvailableSize() {
  const { clientWidth, clientHeight } = document.documentElement;
  const { left, top } = getById("entities-panel").getBoundingClientRect();
  return left > 0
    ? { availableWidth: left - GAP_PX, availableHeight: clientHeight }
    : { availableWidth: clientWidth, availableHeight: top };
}

// A wrapped name has one rectangle per line, and their union is as wide as the text.
function getAnchorBounds(mention) {
  const lines = [...mention.getClientRects()];
  const { y } = isPinned ? {} : pointerPosition;
  const line = lines.find(({ top, bottom }) => top <= y && y <= bottom);
  const { top, bottom } = mention.getBoundingClientRect();
  return { top, bottom, firstLine: line ?? lines[0], lastLine: line ?? lines.at(-1) };
}

// Tries below, above and beside `mention`, then limits the height to the larger vertical space.
function positionTooltip(mention) {
  tooltip.removeAttribute("style");
  if (getComputedStyle(tooltip).position === "fixed") {
    // In a narrow viewport the tooltip is a bottom sheet, which must not cover the mention.
    if (mention === document.activeElement) mention.scrollIntoView({ block: "nearest" });
    return;
  }
  const { availableWidth, availableHeight } = getAvailableSize();
  const bounds = getAnchorBounds(mention);
  const spaceBelow = availableHeight - bounds.bottom - 2 * GAP_PX;
  const spaceAbove = bounds.top - 2 * GAP_PX;
  const verticalSpace = Math.max(spaceBelow, spaceAbove);
  const width = tooltip.offsetWidth;
  const sideOffsets = [bounds.firstLine.right + GAP_PX, bounds.firstLine.left - GAP_PX - width];
  const sideLeft = sideOffsets.find(
    (left) => left >= GAP_PX && left + width + GAP_PX <= availableWidth,
  );
  const useSidePlacement = sideLeft && tooltip.offsetHeight > verticalSpace;
  tooltip.style.maxHeight = `${useSidePlacement ? availableHeight - 2 * GAP_PX : verticalSpace}px`;
  const height = tooltip.offsetHeight;
  const stackedPosition =
    height < spaceBelow + 1
      ? [bounds.lastLine.left - GAP_PX, bounds.bottom + GAP_PX]
      : [bounds.firstLine.left - GAP_PX, bounds.top - GAP_PX - height];
  const [left, top] = useSidePlacement ? [sideLeft, bounds.top - height / 2] : stackedPosition;
  tooltip.style.left = `${scrollX + clamp(left, GAP_PX, availableWidth - width - GAP_PX)}px`;
  tooltip.style.top = `${scrollY + clamp(top, GAP_PX, availableHeight - height - GAP_PX)}px`;
}

// Only movement counts as hovering: pointerover also fires when content scrolls under the pointer.
// The delays let the pointer cross other mentions while it moves to the tooltip.
document.addEventListener("pointermove", (event) => {
  const { clientX: x, clientY: y, pointerType, buttons, target } = event;
  if (pointerType === "touch" || (x === pointerPosition.x && y === pointerPosition.y)) return;
  pointerPosition = { x, y };
  // With a button pressed, the user is selecting text.
  const element = buttons ? null : target.closest(".name, #tooltip");
  if (element === hoveredElement) return;
  hoveredElement = element;
  clearTimeout(hoverTimerId);
  if (element === tooltip || element === activeMention) return;
  if (element) hoverTimerId = setTimeout(showTooltip, 120, element);
  else if (!isPinned) hoverTimerId = setTimeout(hideTooltip, 250);
});

document.addEventListener("pointerdown", (event) => {
  isTouchInput = event.pointerType === "touch";
  if (!getTargetMention(event) && !tooltip.contains(event.target)) hideTooltip();
});

document.addEventListener("focusin", (event) => {
  if (getTargetMention(event)) {
    // A tap is handled on click, because a bottom sheet opened on focus would intercept the click.
    const isKeyboardFocus = event.target.matches(":focus-visible");
    if (!isTouchInput)
      showTooltip(event.target, { pinned: isKeyboardFocus, shouldScroll: isKeyboardFocus });
  } else if (!tooltip.contains(event.target)) hideTooltip();
  else isPinned ||= event.target.matches(":focus-visible");
});

textContainer.addEventListener("click", (event) => {
  if (!isTouchInput || !getTargetMention(event)) return;
  event.preventDefault();
  showTooltip(getTargetMention(event));
});

export function focusMention(mention) {
  mention.focus({ preventScroll: true });
  showTooltip(mention, { pinned: true, shouldScroll: true });
}

// Focuses a re-rendered mention. Only a keyboard user gets its tooltip again.
export function restoreFocus(element) {
  element.focus({ preventScroll: true });
  if (!element.matches(":focus-visible")) hideTooltip();
}

// Moves focus by `delta` among the tooltip's controls. Beyond either end it returns to the mention.
function moveFocus(event, delta) {
  event.preventDefault();
  const controls = [...tooltip.querySelectorAll("a[href], button, input")];
  (controls[controls.indexOf(event.target) + delta] ?? activeMention).focus();
}

document.addEventListener("keydown", (event) => {
  isTouchInput = false;
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  const { key, shiftKey } = event;
  const mention = getTargetMention(event);
  const deltaByKey = { ArrowDown: 1, ArrowUp: -1, Tab: shiftKey ? -1 : 1 };
  if (key === "Escape") dismissTooltip();
  else if (tooltip.contains(event.target) && key in deltaByKey) moveFocus(event, deltaByKey[key]);
  else if (mention && key === "ArrowDown" && !tooltip.hidden) moveFocus(event, 1);
  else if (mention && isLinked(mention) && key.toLowerCase() === "b") toggleBookmark(mention.link);
});
