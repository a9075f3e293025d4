// Numbers and names, for people.

import { DAY, HOUR, MINUTE } from '../shell/time.js';

const whole = new Intl.NumberFormat('en', { maximumFractionDigits: 0 });
const compact = new Intl.NumberFormat('en', { notation: 'compact', maximumSignificantDigits: 3 });
const small = new Intl.NumberFormat('en', { maximumSignificantDigits: 2 });
const tenths = new Intl.NumberFormat('en', { maximumFractionDigits: 1 });
const hundredths = new Intl.NumberFormat('en', { maximumFractionDigits: 2 });
const segmenter = new Intl.Segmenter();

/**
 * Splits a text into grapheme clusters, so that truncation never cuts a character in two.
 * @param {string} text
 */
export function graphemes(text) {
  return Array.from(segmenter.segment(text), ({ segment }) => segment);
}

/**
 * Replaces the middle of a text by an ellipsis if it has more than `maxLength` characters.
 * @param {string} text
 * @param {number} maxLength
 */
export function truncateMiddle(text, maxLength) {
  const all = text.length > maxLength ? graphemes(text) : [];
  if (all.length <= maxLength) return text;
  const tail = Math.floor(maxLength / 3);
  return [...all.slice(0, maxLength - tail - 1), '…', ...all.slice(-tail)].join('');
}

/**
 * User-supplied text for a place that takes no elements, such as the title of the tab. Like
 * `label`, it keeps the direction of the text from reordering its neighbours.
 * @param {string} text
 */
export function bidiIsolated(text) {
  return `\u2068${text}\u2069`;
}

/** @param {number} value */
export function amount(value) {
  if (value >= 1e15) return value.toExponential(1);
  if (value >= 1e7) return compact.format(value);
  if (value > 0 && value < 0.001) return '<0.001';
  return (value >= 10 ? whole : small).format(value);
}

/**
 * A figure in full, to the hundredth where that matters.
 * @param {number} value
 */
export function exact(value) {
  if (value > 0 && value < 1e-6) return value.toExponential(1);
  return (value < 0.1 ? small : value < 100 ? hundredths : tenths).format(value);
}

/**
 * A number in compact notation, such as 1.2K, for the label of an axis.
 * @param {number} value
 */
export function brief(value) {
  return value >= 1e15 ? value.toExponential(1) : compact.format(value);
}

/** @param {number} share */
export function percent(share) {
  if (share > 0 && share < 0.00005) return '<0.01%';
  return `${(100 * share).toFixed(share > 0 && share < 0.001 ? 2 : 1)}%`;
}

/**
 * @param {number} count
 * @param {string} one
 * @param {string} [many]
 */
export function plural(count, one, many = `${one}s`) {
  return `${whole.format(count)} ${count === 1 ? one : many}`;
}

/**
 * A duration, rounded for people.
 * @param {number} seconds
 */
export function duration(seconds) {
  if (seconds < 2 * MINUTE && seconds !== MINUTE) return `${Math.max(0, Math.round(seconds))}\xa0s`;
  if (seconds < 2 * HOUR && seconds !== HOUR) return `${Math.round(seconds / MINUTE)}\xa0min`;
  if (seconds < 2 * DAY) return `${Math.round(seconds / HOUR)}\xa0h`;
  if (seconds < 730 * DAY) return `${Math.round(seconds / DAY)}\xa0days`;
  return `${Math.round(seconds / (365.25 * DAY))}\xa0years`;
}

/**
 * A rate, in the shortest unit of time that has an event in it.
 * @param {number} perSecond
 */
export function rate(perSecond) {
  if (perSecond >= 1) return `${amount(perSecond)}/s`;
  return perSecond >= 1 / 60 ? `${amount(60 * perSecond)}/min` : `${amount(3600 * perSecond)}/h`;
}
