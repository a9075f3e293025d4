// The routes on watching. Their times and durations become seconds here.

import { MAX_QUERY_LENGTH, get, request } from '../shell/api.js';
import { parseDuration, parseTime } from '../shell/time.js';

/** @typedef {'spike' | 'drop' | 'silence' | 'mix'} AnomalyKind */
/** @typedef {{bin: string, observed: number, expected: number}} Part */
/**
 * @typedef {object} Anomaly
 * @property {string} id
 * @property {string} distribution
 * @property {AnomalyKind} kind
 * @property {number} score
 * @property {number} from
 * @property {number} detected
 * @property {number | null} to Null until it is known to have ended.
 * @property {'current' | 'unfinished' | 'ended'} state It is `unfinished` if a backfill ends during it.
 * @property {'recovered' | 'new_normal' | 'unwatched' | null} ended
 * @property {number} observed
 * @property {number} expected
 * @property {Part[]} bins
 */
/** @typedef {{at: number, observed: number, expected: number, low: number, high: number, score: number, bins: Part[]}} Step */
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
 * The highest anomalies since some time, and the highest of those that are under way now.
 * @param {Record<string, string>} query
 * @param {AbortSignal} signal
 * @returns {Promise<{highest: Anomaly[], current: Anomaly[]}>}
 */
export async function anomalies(query, signal) {
  /** @type {(changes: Record<string, string>) => Promise<Anomaly[]>} */
  const ask = async (changes) =>
    (await get(['anomalies'], { ...query, ...changes }, signal)).anomalies.map(anomalyOf);
  const current = await ask({ since: '0s' });
  const highest = query.since === '0s' ? current : await ask({});
  return { highest, current };
}

/**
 * @param {any} answer
 * @returns {Anomaly}
 */
function anomalyOf(answer) {
  return {
    ...answer,
    from: parseTime(answer.started_at),
    detected: parseTime(answer.detected_at),
    to: answer.ended_at && parseTime(answer.ended_at),
    state: answer.ended_at ? 'ended' : answer.unfinished ? 'unfinished' : 'current',
  };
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
  const timed = steps.map((/** @type {any} */ one) => ({ ...one, at: parseTime(one.at) }));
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
