// Asking again and again, gently.

/** After an answer, rest this many times as long as it took, so that a slow server gets relief. */
const REST_FACTOR = 8;
const LONGEST_REST_MS = 30_000;

/**
 * Runs `step` now and then repeatedly, never twice at once, and not while the tab is hidden.
 * @param {object} job
 * @param {() => Promise<void>} job.step
 * @param {(error: unknown) => void} job.failed
 * @param {() => number} job.everyMs The shortest rest.
 * @param {AbortSignal} job.signal
 */
export function poll({ step, failed, everyMs, signal }) {
  let due = false;
  const run = async () => {
    due = document.hidden;
    if (due || signal.aborted) return;
    const started = performance.now();
    try {
      await step();
    } catch (error) {
      if (!signal.aborted) failed(error);
    }
    const rest = Math.min(REST_FACTOR * (performance.now() - started), LONGEST_REST_MS);
    setTimeout(run, Math.max(everyMs(), rest));
  };
  document.addEventListener('visibilitychange', () => due && run(), { signal });
  run();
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
