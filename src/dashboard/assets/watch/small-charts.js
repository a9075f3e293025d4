// Fetches the histories for the small charts in a list of anomalies.
//
// A list can be long and is always open on some wall, so the load has bounds: only rows near the
// screen get a chart, requests go one at a time, and a chart that cannot change is fetched once.

import { hasCode, policy } from '../shell/api.js';
import { poll } from '../shell/poll.js';
import { now } from '../shell/time.js';
import { history } from './api.js';
import { outlasts, watchOf } from './history-window.js';

/** @typedef {import('./api.js').Anomaly} Anomaly */
/** @typedef {import('./history-window.js').Watch} Watch */
/** @typedef {{watch?: Watch, history?: import('./api.js').History, fetchedAt: number, isFinal: boolean}} Chart */

const ROUND_MS = 1000;
const REFRESHED_PER_ROUND = 4;
const REFRESH_SECONDS = 10;
const [STEPS_BEFORE, STEPS_AFTER, MOST_STEPS] = [36, 12, 180];

/**
 * @param {object} list
 * @param {() => Anomaly[]} list.inView
 * @param {() => void} list.changed
 * @param {AbortSignal} list.signal
 */
export function smallCharts({ inView, changed, signal }) {
  /** @type {Map<string, Chart>} */
  const charts = new Map();
  /** @param {Anomaly} anomaly */
  const fetchedAt = ({ id }) => charts.get(id)?.fetchedAt ?? 0;
  /** @param {Anomaly} anomaly */
  const isDue = (anomaly) =>
    !(charts.get(anomaly.id)?.isFinal && anomaly.to !== null) &&
    fetchedAt(anomaly) < now() - REFRESH_SECONDS;

  /** @param {Anomaly} anomaly */
  async function fetchChart(anomaly) {
    const { id, distribution } = anomaly;
    try {
      const watch = charts.get(id)?.watch ?? watchOf(await policy(distribution, signal));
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
    // Noted first, so that one that keeps failing does not hold up the others.
    charts.set(anomaly.id, { ...charts.get(anomaly.id), fetchedAt: now(), isFinal: false });
    charts.set(anomaly.id, { ...(await fetchChart(anomaly)), fetchedAt: now() });
    changed();
  }

  const firstMissing = () => inView().find(({ id }) => !charts.has(id));

  async function round() {
    const due = inView().filter((anomaly) => charts.has(anomaly.id) && isDue(anomaly));
    due.sort((a, b) => fetchedAt(a) - fetchedAt(b));
    due.splice(REFRESHED_PER_ROUND);
    for (let next; (next = firstMissing() ?? due.shift());) await update(next);
  }

  const wake = poll({ step: round, failed: changed, everyMs: () => ROUND_MS, signal });
  // The reader is waiting for a chart that is missing, so that does not wait for the poll's rest.
  const fillGaps = () => firstMissing() && wake();
  addEventListener('scroll', fillGaps, { signal, passive: true });
  return {
    /** @param {Anomaly} anomaly */
    historyOf: ({ id }) => charts.get(id)?.history,
    /** @param {Anomaly[]} listed */
    keepOnly(listed) {
      const ids = new Set(listed.map(({ id }) => id));
      for (const id of charts.keys()) if (!ids.has(id)) charts.delete(id);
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
  const before = Math.min(Math.max(STEPS_BEFORE * step, end - from), (MOST_STEPS / 2) * step);
  const since = outlasts(anomaly, watch) ? Math.ceil(end) - MOST_STEPS * step : from - before;
  return { since, until: Math.ceil(Math.min(end, since + MOST_STEPS * step)) };
}
