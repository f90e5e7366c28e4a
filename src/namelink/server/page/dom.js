// DOM and formatting helpers. Strings are inserted only as text nodes, never parsed as HTML.

export const getById = (id) => document.getElementById(id);
export const queryAll = (selector) => document.querySelectorAll(selector);
export const addListener = (id, eventType, listener) =>
  getById(id).addEventListener(eventType, listener);

export function createElement(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else element.setAttribute(name, value);
  }
  element.append(...children.filter(Boolean));
  return element;
}

// A knowledge base may store any string as `url`, so only an HTTP(S) URL becomes an href.
export function setAnchorUrl(anchor, url) {
  if (/^https?:\/\//i.test(url ?? "")) {
    Object.assign(anchor, { href: url, target: "_blank", rel: "noreferrer" });
  } else {
    anchor.removeAttribute("href");
  }
  return anchor;
}

export const createArticleLink = ({ title, url }, attributes = {}) =>
  setAnchorUrl(createElement("a", attributes, title), url);

const TYPE_LABELS = { PER: "person", LOC: "place", ORG: "organisation" };

export const formatType = ({ type, fine_type }) =>
  fine_type?.replace("tv_", "TV_").replaceAll("_", " ") ?? TYPE_LABELS[type] ?? "";

// Rounds down, so that a confidence below the threshold is never displayed as equal to it.
export const formatPercent = (fraction) => `${Math.floor(fraction * 100 + 1e-9)}%`;

export function createBar(fraction) {
  const bar = createElement("span", { class: "bar" });
  bar.style.setProperty("--share", `${fraction * 100}%`);
  return bar;
}

export const formatCount = (count, singular, plural = `${singular}s`) =>
  `${count.toLocaleString("en")} ${count === 1 ? singular : plural}`;

// Returns a function that converts the service's code point offsets in `text` to UTF-16 offsets.
// It must be called with ascending offsets.
export function createOffsetConverter(text) {
  let codePointOffset = 0;
  let utf16Offset = 0;
  return (targetOffset) => {
    for (; codePointOffset < targetOffset; codePointOffset++) {
      utf16Offset += text.codePointAt(utf16Offset) > 0xffff ? 2 : 1;
    }
    return utf16Offset;
  };
}

export function downloadBlob(blob, fileName) {
  const href = URL.createObjectURL(blob);
  createElement("a", { href, download: fileName }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
