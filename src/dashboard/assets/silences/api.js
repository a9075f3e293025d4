// The routes on silences. Their times become seconds here.

import { get, send } from '../shell/api.js';
import { now, parseTime } from '../shell/time.js';

/**
 * @typedef {object} Silence
 * @property {string} id
 * @property {string} match
 * @property {number} from
 * @property {number} until
 * @property {string | null} comment
 * @property {'current' | 'planned' | 'over'} state
 */

/** The server's clock is known only to a few seconds, and a new silence must not look planned. */
const CLOCK_SLACK_SECONDS = 5;

/**
 * @param {any} answer
 * @returns {Silence}
 */
function silenceOf(answer) {
  const [from, until] = [parseTime(answer.from), parseTime(answer.until)];
  const state =
    until <= now() ? 'over' : from > now() + CLOCK_SLACK_SECONDS ? 'planned' : 'current';
  return { ...answer, from, until, state };
}

/**
 * @param {AbortSignal} signal
 * @returns {Promise<Silence[]>}
 */
export async function silences(signal) {
  return (await get(['silences'], {}, signal)).silences.map(silenceOf);
}

/**
 * @param {string} id
 * @param {{match: string, from?: number, until: string, comment?: string}} silence `until` is its length.
 */
export async function setSilence(id, silence) {
  return silenceOf(await send('PUT', ['silences', id], silence));
}

/** @param {string} id */
export function liftSilence(id) {
  return send('DELETE', ['silences', id]);
}
