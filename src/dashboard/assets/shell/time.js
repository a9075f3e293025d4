// Times and durations, in seconds. Times are shown in the reader's zone.

export const [MINUTE, HOUR, DAY] = [60, 3600, 86_400];
/** @type {Record<string, number>} */
const UNITS = { d: DAY, h: HOUR, m: MINUTE, s: 1 };
/** A smaller clock skew is ignored: the `Date` header has whole seconds, and arrives late. */
const MIN_SKEW = 3;

/** @param {Intl.DateTimeFormatOptions} options */
const formatOf = (options) => new Intl.DateTimeFormat('en', { hourCycle: 'h23', ...options });
const toMinutes = formatOf({ hour: '2-digit', minute: '2-digit' });
const toSeconds = formatOf({ hour: '2-digit', minute: '2-digit', second: '2-digit' });
const toDay = formatOf({ month: 'short', day: 'numeric' });
const toYear = formatOf({ month: 'short', day: 'numeric', year: 'numeric' });
const toZone = formatOf({ timeZoneName: 'short' });

let skew = 0;

/** The time by the server's clock, which the reader's need not agree with. */
export function now() {
  return Date.now() / 1000 + skew;
}

/** @param {string | null} header The `Date` of an answer that has just come. */
export function setClock(header) {
  const difference = (Date.parse(header ?? '') - Date.now()) / 1000;
  skew = Math.abs(difference) >= MIN_SKEW ? difference : 0;
}

/** @param {string} text RFC 3339. */
export function parseTime(text) {
  return Date.parse(text) / 1000;
}

/**
 * Reads a duration as the server writes it, such as `90m`. Returns NaN for anything else.
 * @param {string} text
 */
export function parseDuration(text) {
  return Number(text.slice(0, -1)) * (UNITS[text.slice(-1)] ?? NaN);
}

/**
 * Writes a duration as the server does.
 * @param {number} seconds
 */
export function writeDuration(seconds) {
  const [unit, size] = Object.entries(UNITS).find(([, one]) => seconds % one === 0) ?? ['s', 1];
  return `${seconds / size}${unit}`;
}

/**
 * @param {number} time
 * @param {boolean} [withSeconds] By default, seconds are shown unless they are zero.
 */
export function timeOfDay(time, withSeconds = Math.floor(time) % MINUTE > 0) {
  return (withSeconds ? toSeconds : toMinutes).format(1000 * time);
}

/**
 * @param {number} time
 * @param {boolean} [withYear] By default, the year is shown unless it is the current one.
 */
export function day(time, withYear = yearOf(time) !== yearOf(now())) {
  return (withYear ? toYear : toDay).format(1000 * time);
}

/** @param {number} time */
const yearOf = (time) => new Date(1000 * time).getFullYear();

/**
 * A time of day, with its date unless it falls on the same day as `other`.
 * @param {number} time
 * @param {number} [other]
 */
export function moment(time, other = now()) {
  return day(time) === day(other) ? timeOfDay(time) : `${day(time)}, ${timeOfDay(time)}`;
}

/**
 * @param {number} from
 * @param {number} to
 */
export function period(from, to) {
  return `${moment(from)} to ${moment(to, from)}`;
}

/** @param {number} time */
export function zone(time) {
  return toZone.formatToParts(1000 * time).find(({ type }) => type === 'timeZoneName')?.value ?? '';
}
