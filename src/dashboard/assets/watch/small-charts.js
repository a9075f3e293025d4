// Fetches the histories for the small charts in a list of incidents, each of one anomaly.
//
// The list can be long and may stay open all day, so the load is bounded: only rows near the
// viewport get a chart, requests go one at a time, and a chart that cannot change is fetched once.

import { hasCode, policy } from '../shell/api.js';
import { poll } from '../shell/poll.js';
import { now } from '../shell/time.js';
import { history } from './api.js';
import { outlastsHistory, watchOf } from './history-window.js';

/** @typedef {import('./api.js').Anomaly} Anomaly */
/** @typedef {import('./history-window.js').Watch} Watch */
/** @typedef {{watch?: Watch, history?: import('./api.js').History, fetchedAt: number, isFinal: boolean}} CacheEntry */

const ROUND_MS = 1000;
const REFRESHED_PER_ROUND = 4;
const REFRESH_SECONDS = 10;
const [STEPS_BEFORE, STEPS_AFTER, MAX_STEPS] = [36, 12, 180];

/**
 * @param {object} list
 * @param {() => Anomaly[]} list.inView
 * @param {() => void} list.onChange
 * @param {AbortSignal} list.signal
 */
export function smallCharts({ inView, onChange, signal }) {
  /** @type {Map<string, CacheEntry>} */
  const cache = new Map();
  /** @param {Anomaly} anomaly */
  const fetchedAt = ({ id }) => cache.get(id)?.fetchedAt ?? 0;
  /** @param {Anomaly} anomaly */
  const isStale = (anomaly) =>
    !(cache.get(anomaly.id)?.isFinal && anomaly.to !== null) &&
    fetchedAt(anomaly) < now() - REFRESH_SECONDS;

  /** @param {Anomaly} anomaly */
  async function fetchChart(anomaly) {
    const { id, distribution } = anomaly;
    try {
      const watch = cache.get(id)?.watch ?? watchOf(await policy(distribution, signal));
      const range = rangeOf(anomaly, watch);
      const isFinal = anomaly.to !== null && range.until + 2 * watch.step < now();
      return { watch, history: await history(distribution, range, signal), isFinal };
    } catch (error) {
      if (!hasCode(error, 'not_found') && !hasCode(error, 'not_watched')) throw error;
      return { isFinal: false };
    }
  }

  /** @param {Anomaly} anomaly */
  async function update(anomaly) {
    // The entry is stamped before the fetch, so that a failing chart does not starve the others.
    cache.set(anomaly.id, { ...cache.get(anomaly.id), fetchedAt: now(), isFinal: false });
    cache.set(anomaly.id, { ...(await fetchChart(anomaly)), fetchedAt: now() });
    onChange();
  }

  const firstMissing = () => inView().find(({ id }) => !cache.has(id));

  async function round() {
    const due = inView().filter((anomaly) => cache.has(anomaly.id) && isStale(anomaly));
    due.sort((a, b) => fetchedAt(a) - fetchedAt(b));
    due.splice(REFRESHED_PER_ROUND);
    for (let next; (next = firstMissing() ?? due.shift());) await update(next);
  }

  const pollNow = poll({ step: round, failed: onChange, intervalMs: () => ROUND_MS, signal });
  // A missing chart leaves a visible gap, so it is fetched at once and not at the next poll.
  const fillGaps = () => firstMissing() && pollNow();
  addEventListener('scroll', fillGaps, { signal, passive: true });
  return {
    /** @param {Anomaly} anomaly */
    historyOf: ({ id }) => cache.get(id)?.history,
    /** @param {Anomaly[]} listed */
    keepOnly(listed) {
      const ids = new Set(listed.map(({ id }) => id));
      for (const id of cache.keys()) if (!ids.has(id)) cache.delete(id);
      fillGaps();
    },
  };
}

/**
 * The steps around an episode. Of a very long one they show the start, or the end if the start is gone.
 * @param {Anomaly} anomaly
 * @param {Watch} watch
 */
function rangeOf(anomaly, watch) {
  const [{ from, to }, { step }] = [anomaly, watch];
  const end = (to ?? now()) + STEPS_AFTER * step;
  const before = Math.min(Math.max(STEPS_BEFORE * step, end - from), (MAX_STEPS / 2) * step);
  const since = outlastsHistory(anomaly, watch) ? Math.ceil(end) - MAX_STEPS * step : from - before;
  return { since, until: Math.ceil(Math.min(end, since + MAX_STEPS * step)) };
}
