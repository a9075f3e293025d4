// The routes on watching. Their times and durations become seconds here.

import { MAX_QUERY_LENGTH, get, nullIf, request } from '../shell/api.js';
import { parseDuration, parseTime } from '../shell/time.js';

/** @typedef {'spike' | 'drop' | 'silence' | 'mix'} AnomalyKind */
/** @typedef {{bin: string, observed: number, expected: number}} Part */
/**
 * @typedef {object} Episode What an anomaly and an incident have in common.
 * @property {string} id
 * @property {AnomalyKind} kind
 * @property {number} score
 * @property {number} from
 * @property {number | null} to Null until it is known to have ended.
 * @property {'current' | 'unfinished' | 'ended'} state It is `unfinished` if a backfill ends during it.
 * @property {'recovered' | 'new_normal' | 'unwatched' | null} ended
 * @property {number} observed
 * @property {number} expected
 * @property {Part[]} bins
 * @property {boolean} silenced
 */
/** @typedef {Episode & {distribution: string, detected: number, incident: string}} Anomaly */
/** @typedef {{from: number, to: number, observed: number, expected: number, learning: boolean, complete: boolean, bins: (Part & {partial?: boolean})[], other: Omit<Part, 'bin'>}} BinWindow */
/** @typedef {{at: number, length: number, observed: number, expected: number, low: number, high: number, score: number, bins: Part[]}} Step An old one may be the sum of several. */
/** @typedef {{step: number, learning: boolean, steps: Step[]}} History */
/** @typedef {{distribution: string, learning: boolean, anomaly: AnomalyKind | null}} WatchState */
/**
 * @typedef {object} Watches
 * @property {number} active It is an estimate unless `counted`.
 * @property {number} learning It is an estimate unless `complete`.
 * @property {boolean} counted
 * @property {boolean} complete
 * @property {number} lag_seconds
 * @property {WatchState[]} named A few of them, those that are learning first.
 */

/**
 * @param {Record<string, string>} query
 * @param {AbortSignal} signal
 * @returns {Promise<{total: number, anomalies: Anomaly[]}>}
 */
export async function anomalies(query, signal) {
  const { total, anomalies: highest } = await get(['anomalies'], query, signal);
  return { total, anomalies: highest.map(anomalyOf) };
}

/**
 * @param {any} answer An anomaly or an incident.
 * @returns {Pick<Episode, 'from' | 'to' | 'state'>}
 */
export function periodOf(answer) {
  return {
    from: parseTime(answer.started_at),
    to: answer.ended_at && parseTime(answer.ended_at),
    state: answer.ended_at ? 'ended' : answer.unfinished ? 'unfinished' : 'current',
  };
}

/**
 * @param {any} answer
 * @returns {Anomaly}
 */
export function anomalyOf(answer) {
  return { ...answer, ...periodOf(answer), detected: parseTime(answer.detected_at) };
}

/**
 * @param {string} name
 * @param {Record<string, string>} range `since` and `until`, as how long ago.
 * @param {AbortSignal} signal
 * @returns {Promise<BinWindow | null>} Null if the history has nothing of that time.
 */
export async function binsWithin(name, range, signal) {
  const answer = await get(['distributions', name, 'window'], range, signal).catch(
    nullIf('outside_history'),
  );
  return answer && { ...answer, from: parseTime(answer.since), to: parseTime(answer.until) };
}

/**
 * @param {string} name
 * @param {{since?: number | string, until?: number}} range Times, or for `since` how long ago.
 * @param {AbortSignal} signal
 * @returns {Promise<History>}
 */
export async function history(name, range, signal) {
  const query = Object.entries(range).map(([key, value]) => [key, String(value)]);
  const { step, learning, steps } = await get(['distributions', name, 'history'], query, signal);
  const timed = steps.map((/** @type {any} */ one) => ({
    ...one,
    at: parseTime(one.at),
    length: parseDuration(one.length),
  }));
  return { step: parseDuration(step), learning, steps: timed };
}

/**
 * @param {string} match A glob, or empty for all.
 * @param {AbortSignal} signal
 * @returns {Promise<Watches>}
 */
export function watches(match, signal) {
  return request(`dashboard/watches?${new URLSearchParams(match ? { match } : {})}`, signal);
}

/**
 * The watches of these distributions. Names that do not fit in one request are left out.
 * @param {string[]} names At least one.
 * @param {AbortSignal} signal
 * @returns {Promise<Watches>}
 */
export function watchesOf(names, signal) {
  const query = names.map((name) => ['name', name]);
  while (String(new URLSearchParams(query)).length > MAX_QUERY_LENGTH) query.pop();
  return request(`dashboard/watches?${new URLSearchParams(query)}`, signal);
}
