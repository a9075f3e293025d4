// A watched distribution's bins against what is normal for the time: now, and a day ago.

import { barsAgainst, largestIn } from '../charts/bars.js';
import { poll } from '../shell/poll.js';
import { DAY, HOUR, period, writeDuration } from '../shell/time.js';
import { html, panel, refill } from '../ui/dom.js';
import { amount, duration } from '../ui/format.js';
import { errorAlert, loading } from '../ui/states.js';
import { binsWithin } from './api.js';

/** @typedef {import('./api.js').BinWindow} BinWindow */

const POLL_INTERVAL_MS = 10_000;
const SHOWN_BINS = 8;

/**
 * @param {string} name
 * @param {import('./history-window.js').Watch} watch
 * @param {AbortSignal} signal
 */
export function normalPanel(name, { step: length }, signal) {
  const body = html('div', {}, loading());
  const span = Math.max(HOUR, length);
  const back = Math.max(DAY, length);
  const titles =
    span === HOUR
      ? ['The last hour', 'The same hour yesterday']
      : [`The last ${duration(span)}`, `The same, ${duration(back)} earlier`];

  async function step() {
    const windows = await Promise.all([
      binsWithin(name, { since: writeDuration(span) }, signal),
      binsWithin(name, { since: writeDuration(back + span), until: writeDuration(back) }, signal),
    ]);
    // Both have one scale, so that a bar of today can be held against yesterday's.
    const largest = largestIn(windows.flatMap((window) => (window ? rowsOf(window) : [])));
    const sides = windows.map((window, index) => side(titles[index] ?? '', window, largest));
    refill(body, html('div', { class: 'normal' }, ...sides));
  }

  /** @param {unknown} error */
  const failed = (error) => refill(body, errorAlert(error));
  poll({ step, failed, intervalMs: () => POLL_INTERVAL_MS, signal });
  const key = html(
    'span',
    { class: 'note' },
    'A bar is the events, and its mark what was expected',
  );
  return panel('Bins against normal', key, body);
}

/**
 * The first bins, and all others as one.
 * @param {BinWindow} window
 * @returns {import('../charts/bars.js').Pair[]}
 */
function rowsOf({ bins, other }) {
  const rest = { ...other };
  for (const { observed, expected } of bins.slice(SHOWN_BINS)) {
    rest.observed += observed;
    rest.expected += expected;
  }
  const hasRest = rest.observed > 0 || rest.expected >= 0.5;
  return [...bins.slice(0, SHOWN_BINS), ...(hasRest ? [rest] : [])];
}

/**
 * @param {string} title
 * @param {BinWindow | null} window
 * @param {number} largest
 */
function side(title, window, largest) {
  const time = window && html('span', { class: 'note' }, period(window.from, window.to));
  const none = [html('p', { class: 'note' }, 'The history has nothing of that time.')];
  const content = window ? figures(window, largest) : none;
  return html('section', { 'aria-label': title }, html('h3', {}, title, time), ...content);
}

/**
 * @param {BinWindow} window
 * @param {number} largest
 */
function figures(window, largest) {
  const { observed, expected, learning, complete } = window;
  const caveats = [
    !complete && 'The history lacks a part of that time. ',
    learning && 'The watch is still learning its normal.',
  ];
  return [
    html('p', {}, `${amount(observed)} in all, against ${amount(expected)} expected`),
    barsAgainst('Bins', rowsOf(window), largest),
    html('p', { class: 'note' }, ...caveats),
  ];
}
