// The opening page: what is unusual now, over all watched distributions.

import { latestOnly, poll } from '../shell/poll.js';
import { tour } from '../shell/tour.js';
import { button } from '../ui/controls.js';
import { fill, heading, html, label, refill } from '../ui/dom.js';
import { amount } from '../ui/format.js';
import { errorAlert, loading } from '../ui/states.js';
import { currentFilters, filterBar } from './anomaly-filters.js';
import {
  KINDS,
  STATES,
  addressOf,
  kindTag,
  partList,
  score,
  whatHappened,
  when,
} from './anomaly-text.js';
import * as api from './api.js';
import { smallCharts } from './small-charts.js';
import { WatchStatus } from './status.js';
import { smallChart, startsAfter } from './steps.js';

const POLL_INTERVAL_MS = 3000;
const [PAGE_ROWS, MAX_ROWS] = [50, 500];
const BINS_IN_ROW = 3;

/** @param {import('../shell/routes.js').Page} page */
export function showAnomalies({ root, signal }) {
  const summary = html('span', { class: 'note', role: 'status' });
  const [notices, results] = [html('div'), html('div', { class: 'results' }, loading())];
  const [rest, watches] = [html('span', { class: 'note' }), html('div')];
  const more = button('Show more', () => load(limit + PAGE_ROWS));
  const footer = html('div', { class: 'more', hidden: '' }, rest, more);
  const filters = filterBar(() => load(PAGE_ROWS), signal);
  fill(root, heading('What is unusual', summary), notices, filters, results, footer, watches);

  const [nextSignal, status] = [latestOnly(signal), new WatchStatus()];
  /** @type {api.Anomaly[]} */
  let listed = [];
  let limit = PAGE_ROWS;
  const charts = smallCharts({ inView, onChange: () => listed.length > 0 && showList(), signal });

  function inView() {
    const rows = [...results.querySelectorAll('.anomaly')].filter((element) => {
      const { top, bottom } = element.getBoundingClientRect();
      return bottom > -innerHeight / 2 && top < 1.5 * innerHeight;
    });
    const ids = new Set(rows.map((element) => element.getAttribute('data-key')));
    return listed.filter(({ id }) => ids.has(id));
  }

  function showList() {
    const groups = Map.groupBy(listed, ({ state }) => STATES[state]);
    const sections = Object.values(STATES).map((title) => {
      const rows = groups.get(title)?.map((anomaly) => row(anomaly, charts.historyOf(anomaly)));
      const list = rows && html('ol', { class: 'anomalies', 'aria-label': title }, ...rows);
      return list && html('section', { 'data-key': title }, html('h2', {}, title), list);
    });
    refill(results, ...sections);
  }

  /** @param {number} rows */
  function load(rows) {
    limit = rows;
    const [chosen, current] = [currentFilters(), nextSignal()];
    async function step() {
      // The status is fetched first. Otherwise workers could catch up between the two requests, and
      // an outdated empty list would be shown with no warning of lag.
      await status.fetch(chosen.match, current);
      const found = await fetchAnomalies(chosen, limit, current);
      listed = found.anomalies;
      const names = [...listed, ...status.named].map(({ distribution }) => distribution);
      refill(notices, tour(names), status.warning());
      refill(summary, tally(listed, found.isTruncated));
      if (listed.length > 0) showList();
      else refill(results, status.verdict(chosen));
      refill(watches, status.panel());
      refill(rest, `These are the ${limit} highest scores. A filter reaches the others.`);
      [footer.hidden, more.hidden] = [!found.isTruncated, limit >= MAX_ROWS];
      charts.keepOnly(listed);
    }
    /** @param {unknown} error */
    function failed(error) {
      [listed, footer.hidden] = [[], true];
      for (const element of [summary, watches]) fill(element);
      refill(results, errorAlert(error));
    }
    poll({ step, failed, intervalMs: () => POLL_INTERVAL_MS, signal: current });
  }
  load(PAGE_ROWS);
}

/**
 * @param {import('./anomaly-filters.js').Filters} filters
 * @param {number} limit
 * @param {AbortSignal} signal
 */
async function fetchAnomalies({ match, kinds, since }, limit, signal) {
  const query = {
    limit: String(limit + 1),
    ...(match && { match }),
    ...(kinds.length > 0 && { kind: kinds.join(',') }),
  };
  const { highest, current } = await api.anomalies({ ...query, since }, signal);
  const isTruncated = highest.length > limit;
  // Anomalies that are under way are listed even when ended ones with higher scores fill the page.
  const all = [...highest.slice(0, limit), ...(isTruncated ? current.slice(0, limit) : [])];
  return { anomalies: [...new Map(all.map((one) => [one.id, one])).values()], isTruncated };
}

/**
 * @param {api.Anomaly[]} anomalies
 * @param {boolean} isTruncated
 */
function tally(anomalies, isTruncated) {
  const underWay = anomalies.filter(({ state }) => state === 'current').length;
  if (anomalies.length === 0) return '';
  const others = anomalies.some(({ state }) => state === 'unfinished') ? 'earlier' : 'ended';
  return `${underWay} under way, ${anomalies.length - underWay} ${others}${isTruncated ? ', and more' : ''}`;
}

/**
 * @param {api.Anomaly} anomaly
 * @param {api.History | undefined} history
 */
function row(anomaly, history) {
  const { id, kind, distribution, bins } = anomaly;
  const { start, length } = when(anomaly);
  const link = html(
    'a',
    { href: addressOf(anomaly) },
    html('span', { class: 'unseen' }, `${KINDS[kind]} in `),
    label(distribution),
  );
  const noSteps = history && startsAfter(history, anomaly);
  return html(
    'li',
    { class: `anomaly ${kind}`, 'data-key': id },
    html('p', { class: 'score' }, html('b', {}, score(anomaly.score)), html('small', {}, 'score')),
    html('h3', {}, kindTag(anomaly), link),
    html(
      'div',
      { class: 'what' },
      html('p', {}, whatHappened(anomaly)),
      partList(bins.slice(0, BINS_IN_ROW), amount),
    ),
    html('p', { class: 'when' }, html('span', {}, start), html('span', { class: 'note' }, length)),
    html(
      'div',
      { class: 'small-chart note' },
      noSteps ? 'Its steps are no longer kept' : history && smallChart(history, anomaly),
    ),
  );
}
