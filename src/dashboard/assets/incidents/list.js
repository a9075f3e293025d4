// The opening page: the incidents over all watched distributions.

import { latestOnly, poll } from '../shell/poll.js';
import { address, replaceQuery, rowsIn } from '../shell/routes.js';
import { tour } from '../shell/tour.js';
import { silences } from '../silences/api.js';
import { button } from '../ui/controls.js';
import { fill, heading, html, refill } from '../ui/dom.js';
import { amount, plural } from '../ui/format.js';
import { steadyRanking } from '../ui/order.js';
import { errorAlert, loading } from '../ui/states.js';
import { STATES } from '../watch/anomaly-text.js';
import { smallCharts } from '../watch/small-charts.js';
import { WatchStatus } from '../watch/status.js';
import * as api from './api.js';
import { currentFilters, filterBar } from './filters.js';
import { row } from './row.js';

/** @typedef {import('../watch/api.js').Anomaly} Anomaly */

const POLL_INTERVAL_MS = 3000;
const [PAGE_ROWS, MAX_ROWS] = [50, 500];
const rank = steadyRanking();

/** @param {import('../shell/routes.js').Page} page */
export function showIncidents({ root, query, signal }) {
  const summary = html('span', { class: 'note', role: 'status' });
  const silenced = html('a', { class: 'onward size', href: address('silences'), hidden: '' });
  const [notices, results] = [html('div'), html('div', { class: 'results' }, loading())];
  const [rest, watches] = [html('span', { class: 'note' }), html('div')];
  const more = button('Show more', () => load(limit + PAGE_ROWS));
  const footer = html('div', { class: 'more', hidden: '' }, rest, more);
  const filters = filterBar(() => load(PAGE_ROWS), signal);
  fill(root, heading('Incidents', summary, silenced), notices, filters, results, footer, watches);

  const [nextSignal, status] = [latestOnly(signal), new WatchStatus()];
  /** @type {api.Incident[]} */
  let listed = [];
  /** The member whose chart stands for each incident. @type {Map<string, Anomaly | undefined>} */
  let charted = new Map();
  let limit = PAGE_ROWS;
  const charts = smallCharts({ inView, onChange: () => listed.length > 0 && showList(), signal });

  function inView() {
    return [...results.querySelectorAll('.incident')].flatMap((element) => {
      const { top, bottom } = element.getBoundingClientRect();
      const isNear = bottom > -innerHeight / 2 && top < 1.5 * innerHeight;
      return (isNear && charted.get(element.getAttribute('data-key') ?? '')) || [];
    });
  }

  function showList() {
    const groups = Map.groupBy(listed, ({ state }) => STATES[state]);
    const sections = Object.values(STATES).map((title) => {
      const rows = groups.get(title)?.map((incident) => {
        const member = charted.get(incident.id);
        return row(incident, member, member && charts.historyOf(member));
      });
      const list = rows && html('ol', { class: 'incidents', 'aria-label': title }, ...rows);
      return list && html('section', { 'data-key': title }, html('h2', {}, title), list);
    });
    refill(results, ...sections);
  }

  /** @param {number} rows */
  function load(rows) {
    limit = rows;
    replaceQuery('rows', rows > PAGE_ROWS ? String(rows) : null);
    const [chosen, current] = [currentFilters(), nextSignal()];
    async function step() {
      // The status is fetched first. Otherwise workers could catch up between the two requests, and
      // an outdated empty list would be shown with no warning of lag.
      const [all] = await Promise.all([silences(current), status.fetch(chosen.match, current)]);
      const found = await fetchIncidents(chosen, limit, current);
      listed = rank(found.incidents);
      charted = new Map(listed.map((one) => [one.id, memberToChart(one, charted.get(one.id))]));
      const members = [...charted.values()].flatMap((member) => member ?? []);
      const names = [...members, ...status.named].map(({ distribution }) => distribution);
      refill(notices, tour(names), status.warning());
      refill(summary, tally(found));
      const inForce = all.filter(({ state }) => state === 'current').length;
      refill(silenced, `${plural(inForce, 'silence')} in force`);
      silenced.hidden = inForce === 0;
      if (listed.length > 0) showList();
      else refill(results, status.verdict(chosen));
      refill(watches, status.panel());
      const shown = `These are ${amount(listed.length)} of ${amount(found.total)}`;
      refill(rest, `${shown}, with the highest scores. A filter reaches the others.`);
      [footer.hidden, more.hidden] = [listed.length >= found.total, limit >= MAX_ROWS];
      charts.keepOnly(members);
    }
    /** @param {unknown} error */
    function failed(error) {
      [listed, footer.hidden] = [[], true];
      for (const element of [summary, watches]) fill(element);
      refill(results, errorAlert(error));
    }
    poll({ step, failed, intervalMs: () => POLL_INTERVAL_MS, signal: current });
  }
  load(rowsIn(query, PAGE_ROWS, MAX_ROWS));
}

/**
 * @param {import('./filters.js').Filters} filters
 * @param {number} limit
 * @param {AbortSignal} signal
 * @returns {Promise<api.Listing>}
 */
async function fetchIncidents({ match, kinds, since, withRoutine }, limit, signal) {
  const query = {
    limit: String(limit),
    ...(match && { match }),
    ...(kinds.length > 0 && { kind: kinds.join(',') }),
    ...(withRoutine && { min_score: '0' }),
  };
  const askForCurrent = () => api.incidents({ ...query, under_way: 'true' }, signal);
  if (since === '0s') return askForCurrent();
  const found = await api.incidents({ ...query, since }, signal);
  const listed = found.incidents.filter(({ state }) => state === 'current').length;
  if (listed >= Math.min(found.underWay, limit)) return found;
  // Those under way are listed even when ended ones with higher scores fill the page.
  const all = [...found.incidents, ...(await askForCurrent()).incidents];
  return { ...found, incidents: [...new Map(all.map((one) => [one.id, one])).values()] };
}

/**
 * Its highest member that is in the same state. It stays the same while it can, so the chart does.
 * @param {api.Incident} incident
 * @param {Anomaly | undefined} before
 */
function memberToChart({ state, anomalies }, before) {
  const alike = anomalies.filter((member) => member.state === state);
  return alike.find(({ id }) => id === before?.id) ?? alike[0] ?? anomalies[0];
}

/** @param {api.Listing} found */
function tally({ total, underWay }) {
  if (total === 0) return '';
  const earlier = total > underWay ? `, ${amount(total - underWay)} earlier` : '';
  return `${amount(underWay)} under way${earlier}`;
}
