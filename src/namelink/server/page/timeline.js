// A bar chart of the matching documents by period, which also sets the search's date range.
import { formatPeriod, getFirstDay, getLastDay, getPeriodOrdinal } from "./dates.js";
import { createElement, formatCount } from "./dom.js";
import { navigateTo } from "./router.js";

const HELP_TEXT = "Select a bar to filter. Shift extends the range.";

const getMaxCount = (periods) => Math.max(...periods.map(({ documents }) => documents));

const isInRange = (period, { since, until }) =>
  (!since || getLastDay(period) >= getFirstDay(since)) &&
  (!until || getFirstDay(period) <= getLastDay(until));

function extendRange({ since, until }, period) {
  const bounds = [since, until, period].filter(Boolean);
  const sortBy = (getDay) => bounds.toSorted((a, b) => getDay(a).localeCompare(getDay(b)));
  return { since: sortBy(getFirstDay)[0], until: sortBy(getLastDay).at(-1) };
}

function createBars(periods, dateRange, buildRangeHash, readout) {
  const ordinals = periods.map(({ period }) => getPeriodOrdinal(period));
  const slotCount = ordinals.at(-1) - ordinals[0] + 1;
  const maxCount = getMaxCount(periods);
  const hasRange = Object.keys(dateRange).length > 0;
  return periods.map(({ period, documents }, periodIndex) => {
    const label = `${formatPeriod(period)}: ${formatCount(documents, "document")}`;
    const isSoleSelection = dateRange.since === period && dateRange.until === period;
    const showLabel = () => (readout.textContent = label);
    // Shift+Enter on a link also dispatches a click with shiftKey.
    function onclick(event) {
      if (!event.shiftKey) return;
      event.preventDefault();
      navigateTo(buildRangeHash(extendRange(dateRange, period)));
    }
    const bar = createElement("a", {
      id: `period-${period}`,
      class: isInRange(period, dateRange) ? "period" : "period excluded",
      href: buildRangeHash(isSoleSelection ? {} : { since: period, until: period }),
      tabindex: -1,
      "aria-label": label,
      "aria-current": hasRange && isInRange(period, dateRange),
      onclick,
      onfocus: showLabel,
      onpointerenter: showLabel,
    });
    bar.style.setProperty("--left", (ordinals[periodIndex] - ordinals[0]) / slotCount);
    bar.style.setProperty("--width", 1 / slotCount);
    bar.style.setProperty("--height", documents / maxCount);
    return bar;
  });
}

// The bars are one tab stop, within which the arrow keys, Home and End move the focus.
function createToolbar(bars, label, readout) {
  (bars.find((bar) => bar.ariaCurrent === "true") ?? bars[0]).tabIndex = 0;
  function onkeydown(event) {
    const index = bars.indexOf(event.target);
    const indexesByKey = {
      ArrowLeft: index - 1,
      ArrowRight: index + 1,
      Home: 0,
      End: bars.length - 1,
    };
    if (!(event.key in indexesByKey) || event.altKey || event.metaKey) return;
    event.preventDefault();
    bars[indexesByKey[event.key]]?.focus();
  }
  const showHelp = () => (readout.textContent = HELP_TEXT);
  const attributes = {
    class: "periods",
    role: "toolbar",
    "aria-label": label,
    onkeydown,
    onfocusin: ({ target }) => bars.forEach((bar) => (bar.tabIndex = bar === target ? 0 : -1)),
    onfocusout: showHelp,
    onpointerleave: showHelp,
  };
  return createElement("div", attributes, ...bars);
}

function createRangeForm({ since, until }, buildRangeHash) {
  const createInput = (name, value) =>
    createElement("input", { type: "date", name, max: "9999-12-31", value: value ?? "" });
  const sinceInput = createInput("since", since && getFirstDay(since));
  const untilInput = createInput("until", until && getLastDay(until));
  function onsubmit() {
    const bounds = [...new FormData(form)].filter(([, value]) => value);
    navigateTo(buildRangeHash(Object.fromEntries(bounds)));
  }
  const form = createElement(
    "form",
    { class: "row", onsubmit, oninput: () => (untilInput.min = sinceInput.value) },
    createElement("label", {}, "From", sinceInput),
    createElement("label", {}, "Until", untilInput),
    createElement("button", {}, "Apply"),
  );
  return createElement("details", {}, createElement("summary", {}, "Choose dates"), form);
}

// `results` is the search without `dateRange`, and `buildRangeHash(range)` is its URL with `range`.
export function createTimeline({ periods, by, total }, dateRange, buildRangeHash) {
  if (periods.length === 0) return null;
  const heading = `Documents by ${by}, up to ${getMaxCount(periods).toLocaleString("en")}`;
  const readout = createElement("span", { class: "readout" }, HELP_TEXT);
  const axisLabels = new Set(
    [periods[0], periods.at(-1)].map(({ period }) => formatPeriod(period)),
  );
  const undatedCount = periods.reduce((count, { documents }) => count - documents, total);
  const bars = createBars(periods, dateRange, buildRangeHash, readout);
  return createElement(
    "div",
    { class: "timeline" },
    createElement(
      "div",
      { class: "caption" },
      createElement("h3", { class: "label" }, heading),
      readout,
    ),
    createToolbar(bars, heading, readout),
    createElement(
      "div",
      { class: "axis", "aria-hidden": true },
      ...[...axisLabels].map((label) => createElement("span", {}, label)),
    ),
    undatedCount > 0 &&
      createElement(
        "p",
        {},
        `Not shown: ${formatCount(undatedCount, "document")} with no known ${by}.`,
      ),
    createRangeForm(dateRange, buildRangeHash),
  );
}
