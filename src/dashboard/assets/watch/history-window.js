// Which steps of a history are shown, and fetching them.

import { DAY, HOUR, MINUTE, now, parseDuration, writeDuration } from '../shell/time.js';
import { history } from './api.js';

/** @typedef {{span: number, until?: number}} Window Without `until` it ends at the latest step. */
/** @typedef {{step: number, kept: number, reach: number}} Watch Steps are `kept` for one time, and their sums `reach` further. */

const SPANS = [
  5 * MINUTE,
  15 * MINUTE,
  HOUR,
  6 * HOUR,
  12 * HOUR,
  ...[1, 3, 7, 30, 90, 365].map((days) => days * DAY),
];
/** A week in steps of five minutes. This bounds the size of an answer. */
const MAX_STEPS = 2016;
/** A watch that keeps a day of steps also has coarser rows for this long. */
const COARSE_REACH = 8 * DAY;
const [MIN_STEPS, DEFAULT_STEPS, MIN_STEPS_AROUND_EPISODE] = [12, 360, 72];

/**
 * @param {import('../shell/api.js').Policy} policy That of a watched distribution.
 * @returns {Watch}
 */
export function watchOf({ watch, keep_history: keepHistory }) {
  const kept = parseDuration(keepHistory);
  const reach = kept >= DAY ? Math.max(kept, COARSE_REACH) : kept;
  return { step: parseDuration(watch ?? '1s'), kept, reach };
}

/**
 * The lengths to choose from, up to the first that holds all that is kept.
 * @param {Watch} watch
 */
export function spansOf({ step, kept, reach }) {
  const fits = (/** @type {number} */ span) => Math.min(span, kept) <= MAX_STEPS * step;
  const spans = SPANS.filter((span) => span >= MIN_STEPS * step && fits(span));
  // The last day of the coarse rows is there to be compared with, and is not worth a longer span.
  const longest = Math.max(kept, reach - DAY);
  return spans.filter((_, index) => index === 0 || (spans[index - 1] ?? 0) < longest);
}

/**
 * Whether an anomaly has been under way for longer than steps are kept, so that its start is gone.
 * @param {import('./api.js').Anomaly} anomaly
 * @param {Watch} watch
 */
export function outlastsHistory({ state, from }, { reach }) {
  return state === 'current' && from < now() - reach;
}

/**
 * The window that the address names, or else one that suits the anomaly, or else the default.
 * @param {URLSearchParams} query
 * @param {Watch} watch
 * @param {import('./api.js').Anomaly | undefined} anomaly
 * @returns {Window}
 */
export function windowOf(query, watch, anomaly) {
  const [spans, { step }] = [spansOf(watch), watch];
  const named = spans.find((span) => span === parseDuration(query.get('span') ?? ''));
  const until = Number(query.get('until'));
  if (named) return { span: named, ...(until > 0 && until < now() && { until }) };
  const usual = spans.findLast((span) => span <= DEFAULT_STEPS * step) ?? spans[0] ?? DAY;
  // The latest steps already show an anomaly that ends a backfill, or whose start is no longer kept.
  if (!anomaly || anomaly.state === 'unfinished' || outlastsHistory(anomaly, watch))
    return { span: usual };
  const end = anomaly.to ?? now();
  const wanted = Math.max(MIN_STEPS_AROUND_EPISODE * step, 3 * (end - anomaly.from));
  const span = spans.find((one) => one >= wanted) ?? spans.at(-1) ?? usual;
  // The start matters most, so it stays in view however long the episode is.
  const last = Math.min(end + span / 3, anomaly.from + (3 * span) / 4);
  return last < now() ? { span, until: Math.ceil(last / step) * step } : { span };
}

/**
 * Returns a function that fetches the steps of a window.
 * @param {string} name
 */
export function stepFetcher(name) {
  /** The start of the latest step that has been seen. @type {number | undefined} */
  let latest;
  /**
   * @param {Window} window
   * @param {AbortSignal} signal
   */
  return async ({ span, until }, signal) => {
    if (until) return history(name, { since: until - span, until }, signal);
    let found = await history(name, { since: writeDuration(span) }, signal);
    // A backfill has no recent steps. Its whole history is fetched once, to learn where it ends.
    if (found.steps.length === 0)
      found = await history(name, latest ? { since: latest - span } : {}, signal);
    const end = (latest = found.steps.at(-1)?.at) ?? 0;
    return { ...found, steps: found.steps.filter(({ at, length }) => at + length > end - span) };
  };
}
