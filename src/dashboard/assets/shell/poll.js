// Polling with backoff, cancelling of superseded requests, and debouncing.

import { ApiError, hasCode } from './api.js';
import { connection } from './connection.js';

/** A poll waits this many times as long as its last step took, to take load off a slow server. */
const BACKOFF_FACTOR = 8;
const MAX_BACKOFF_MS = 30_000;
const RETRY_MS = 2000;

/**
 * Runs `step` now and then repeatedly, never twice at once, and not while the tab is hidden.
 *
 * A view need not handle an outage. While the server or Redis is down, `app.js` shows a banner
 * and dims the view, and `step` is retried until it works.
 * @param {object} job
 * @param {() => Promise<void>} job.step
 * @param {(error: unknown) => void} job.failed Gets every error that is not an outage.
 * @param {() => number | undefined} [job.intervalMs] The minimum delay between steps. Without one,
 *   polling ends once `step` succeeds.
 * @param {AbortSignal} job.signal
 * @returns {() => unknown} Runs `step` now, unless it is running.
 */
export function poll({ step, failed, intervalMs, signal }) {
  /** @type {'due' | 'running' | 'waiting' | 'done'} */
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
    const normalDelayMs = intervalMs?.() ?? (outcome === 'failed' ? RETRY_MS : undefined);
    const delayMs = outcome === 'outage' ? Math.max(RETRY_MS, tookMs) : normalDelayMs;
    // A single slow step may only mean that the server was frozen, so backoff needs two in a row.
    const costMs = outcome === 'outage' ? 0 : tookMs;
    const backoffMs = Math.min(BACKOFF_FACTOR * Math.min(costMs, lastCostMs), MAX_BACKOFF_MS);
    lastCostMs = costMs;
    state = delayMs === undefined ? 'done' : 'waiting';
    if (delayMs !== undefined) timer = setTimeout(run, Math.max(delayMs, backoffMs));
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
    const waiting = new ApiError('unreachable', 'a request is still waiting');
    if (state === 'running' && !signal.aborted) connection.report(run, waiting);
  }

  connection.addEventListener('silent', noteSilence, { signal });
  connection.addEventListener('back', () => state === 'waiting' && run(), { signal });
  document.addEventListener('visibilitychange', () => state === 'due' && run(), { signal });
  signal.addEventListener('abort', () => connection.report(run, null));
  run();
  return () => state !== 'running' && run();
}

/**
 * Returns a function that makes a new signal and aborts its previous one, so that the response to
 * a superseded request is never shown.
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
 * Calls `callback` once typing pauses. Returns a function that cancels a pending call.
 * @param {HTMLInputElement} input
 * @param {() => void} callback
 * @param {AbortSignal} signal
 */
export function debounceInput(input, callback, signal) {
  let timer = 0;
  input.addEventListener('input', () => {
    clearTimeout(timer);
    timer = setTimeout(() => signal.aborted || callback(), 200);
  });
  return () => clearTimeout(timer);
}
