// The routes on incidents. Their times become seconds here.

import { get, send } from '../shell/api.js';
import { parseTime } from '../shell/time.js';
import { anomalyOf, periodOf } from '../watch/api.js';

/** @typedef {'seen' | 'expected' | 'real'} Verdict */
/**
 * @typedef {object} Own What an incident has besides the fields of an anomaly.
 * @property {number} distributions
 * @property {string} names A pattern that all their names match, or the one name.
 * @property {string[]} families The same for each family of names.
 * @property {import('../watch/api.js').Anomaly[]} anomalies The few highest.
 * @property {boolean} routine
 * @property {Verdict | null} verdict
 * @property {string | null} comment
 * @property {number | null} verdictAt
 */
/** @typedef {import('../watch/api.js').Episode & Own} Incident */
/** @typedef {{total: number, underWay: number, incidents: Incident[]}} Listing */

/**
 * @param {any} answer
 * @returns {Incident}
 */
function incidentOf(answer) {
  return {
    ...answer,
    ...periodOf(answer),
    anomalies: answer.anomalies.map(anomalyOf),
    verdictAt: answer.verdict_at && parseTime(answer.verdict_at),
  };
}

/**
 * @param {Record<string, string>} query
 * @param {AbortSignal} signal
 * @returns {Promise<Listing>}
 */
export async function incidents(query, signal) {
  const { total, under_way: underWay, incidents: all } = await get(['incidents'], query, signal);
  return { total, underWay, incidents: all.map(incidentOf) };
}

/**
 * @param {string} id
 * @param {AbortSignal} signal
 */
export async function incident(id, signal) {
  return incidentOf(await get(['incidents', id], {}, signal));
}

/**
 * @param {string} id
 * @param {Verdict} verdict
 * @param {string | null} comment
 */
export async function giveVerdict(id, verdict, comment) {
  const body = { verdict, ...(comment && { comment }) };
  return incidentOf(await send('POST', ['incidents', id, 'verdict'], body));
}
