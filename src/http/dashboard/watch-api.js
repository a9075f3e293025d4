// The routes on watching. Their times and durations become seconds here.

import { get, request } from './api.js';
import { parseDuration, parseTime } from './time.js';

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
 * @property {number | null} to Null while it is under way.
 * @property {number} observed
 * @property {number} expected
 * @property {Part[]} bins
 */
/** @typedef {{at: number, observed: number, expected: number, low: number, high: number, score: number, bins: Part[]}} Step */
/** @typedef {{step: number, learning: boolean, steps: Step[]}} History */
/** @typedef {{distribution: string, learning: boolean}} ActiveWatch */
/** @typedef {{active: number, lag_seconds: number, sample: ActiveWatch[], complete: boolean}} Watches */

/**
 * @param {Record<string, string>} query
 * @param {AbortSignal} signal
 * @returns {Promise<Anomaly[]>}
 */
export async function anomalies(query, signal) {
  const answer = await get(['anomalies'], query, signal);
  return answer.anomalies.map((/** @type {any} */ anomaly) => ({
    ...anomaly,
    from: parseTime(anomaly.started_at),
    detected: parseTime(anomaly.detected_at),
    to: anomaly.ended_at && parseTime(anomaly.ended_at),
  }));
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
 * @param {string} match A glob, or nothing for all.
 * @param {AbortSignal} signal
 * @returns {Promise<Watches>}
 */
export function watches(match, signal) {
  return request(`dashboard/watches?${new URLSearchParams(match ? { match } : {})}`, signal);
}
