// Asking again and again, gently.

import { Problem, hasCode } from './api.js';
import { connection } from './connection.js';

/** After an answer, rest this many times as long as it took, so that a slow server gets relief. */
const REST_FACTOR = 8;
const LONGEST_RELIEF_MS = 30_000;
const RETRY_MS = 2000;

/**
 * Runs `step` now and then repeatedly, never twice at once, and not while the tab is hidden.
 *
 * A view need not handle an outage. While the server or Redis is away, the frame of the page says
 * so and dims the view, and `step` is tried again until it works.
 * @param {object} job
 * @param {() => Promise<void>} job.step
 * @param {(error: unknown) => void} job.failed Gets every error that is not an outage.
 * @param {() => number | undefined} [job.everyMs] The shortest rest. With none, it ends once `step` works.
 * @param {AbortSignal} job.signal
 * @returns {() => unknown} Runs `step` now, unless it is running.
 */
export function poll({ step, failed, everyMs, signal }) {
  /** @type {'due' | 'running' | 'resting' | 'done'} */
  let state = 'due';
  let [timer, lastCostMs] = [0, 0];

  async function run() {
    clearTimeout(timer);
    state = 'due';
    if (document.hidden || signal.aborted) return;
    state = 'running';
    const started = performance.now();
    const outcome = await attempt();
    const tookMs = performance.now() - started;
    const usualMs = everyMs?.() ?? (outcome === 'failed' ? RETRY_MS : undefined);
    const restMs = outcome === 'outage' ? Math.max(RETRY_MS, tookMs) : usualMs;
    // One slow answer may come from a server that was frozen. Two in a row tell what a step costs.
    const costMs = outcome === 'outage' ? 0 : tookMs;
    const reliefMs = Math.min(REST_FACTOR * Math.min(costMs, lastCostMs), LONGEST_RELIEF_MS);
    lastCostMs = costMs;
    state = restMs === undefined ? 'done' : 'resting';
    if (restMs !== undefined) timer = setTimeout(run, Math.max(restMs, reliefMs));
  }

  async function attempt() {
    try {
      await step();
      connection.report(run, null);
      return 'worked';
    } catch (error) {
      if (signal.aborted) return 'failed';
      const isOutage = hasCode(error, 'unreachable') || hasCode(error, 'unavailable');
      connection.report(run, isOutage ? error : null);
      if (!isOutage) failed(error);
      return isOutage ? 'outage' : 'failed';
    }
  }

  function noteSilence() {
    const waiting = new Problem('unreachable', 'a request is still waiting');
    if (state === 'running' && !signal.aborted) connection.report(run, waiting);
  }

  connection.addEventListener('silent', noteSilence, { signal });
  connection.addEventListener('back', () => state === 'resting' && run(), { signal });
  document.addEventListener('visibilitychange', () => state === 'due' && run(), { signal });
  signal.addEventListener('abort', () => connection.report(run, null));
  run();
  return () => state !== 'running' && run();
}

/**
 * Gives signals of which each aborts the one before, so that a late answer is never shown.
 * @param {AbortSignal} outer
 */
export function latestOnly(outer) {
  let current = new AbortController();
  return () => {
    current.abort();
    current = new AbortController();
    return AbortSignal.any([outer, current.signal]);
  };
}

/**
 * Calls `act` once typing pauses. Gives a function that calls off a pending call.
 * @param {HTMLInputElement} input
 * @param {() => void} act
 * @param {AbortSignal} signal
 */
export function whenTyped(input, act, signal) {
  let timer = 0;
  input.addEventListener('input', () => {
    clearTimeout(timer);
    timer = setTimeout(() => signal.aborted || act(), 200);
  });
  return () => clearTimeout(timer);
}
