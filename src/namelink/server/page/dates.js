// Periods in ISO 8601 form: a year (2026), a month (2026-03) or a day (2026-03-04).
import { createElement } from "./dom.js";

const MS_PER_DAY = 86_400_000;
const DATE_FIELDS = Object.entries({ year: "numeric", month: "short", day: "numeric" });

const getFieldCount = (period) => period.split("-").length;

export function formatPeriod(period) {
  if (Number.isNaN(Date.parse(period)) || !/^\d{4}(-\d\d){0,2}$/.test(period)) return period;
  const fields = Object.fromEntries(DATE_FIELDS.slice(0, getFieldCount(period)));
  return new Date(period).toLocaleDateString("en-GB", { ...fields, timeZone: "UTC" });
}

export const createTimeElement = (period) =>
  createElement("time", { datetime: period }, formatPeriod(period));

export function formatDateRange({ since, until }) {
  if (since && since === until)
    return `${getFieldCount(since) === 3 ? "on" : "in"} ${formatPeriod(since)}`;
  const bounds = [since && `from ${formatPeriod(since)}`, until && `until ${formatPeriod(until)}`];
  return bounds.filter(Boolean).join(" ");
}

// Returns a number that increases by one from each period to the next of the same unit.
export function getPeriodOrdinal(period) {
  const [year, month, day] = period.split("-").map(Number);
  if (day) return Date.parse(period) / MS_PER_DAY;
  return month ? year * 12 + month : year;
}

export const getFirstDay = (period) => `${period}-01-01`.slice(0, 10);

export function getLastDay(period) {
  const [year, month = 12, day] = period.split("-").map(Number);
  const date = new Date(0);
  date.setUTCFullYear(year, month, 0);
  return day ? period : (date.toJSON()?.slice(0, 10) ?? "");
}
