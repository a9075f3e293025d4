// The part of a distribution's page that is about its watch: its history beside its anomalies,
// and its bins against their normal.

import { latestOnly, poll } from '../shell/poll.js';
import { incidentAddress } from '../shell/routes.js';
import { moment, now } from '../shell/time.js';
import { button, dataTable, definitionList } from '../ui/controls.js';
import { fill, foldable, html, panel, refill } from '../ui/dom.js';
import { amount, duration, exact } from '../ui/format.js';
import { caution, errorAlert, loading } from '../ui/states.js';
import { addressOf, kindTag, score, standing, whatHappened } from './anomaly-text.js';
import * as api from './api.js';
import { watchOf } from './history-window.js';
import { HistoryPanel } from './history.js';
import { normalPanel } from './normal.js';
import { lagWarning, watchCommand } from './status.js';

const POLL_INTERVAL_MS = 5000;
const MAX_ANOMALIES = 1000;
const COLLAPSED_ROWS = 5;
const NEW_NORMAL =
  'It lasted until it became the new normal. The chart shows whether it recovered.';

/**
 * @param {import('../shell/routes.js').Page} page
 * @param {string} name
 */
export function watchSection({ query, signal }, name) {
  const element = html('div', { class: 'content' });
  const nextSignal = latestOnly(signal);
  let shown = '';

  /** @param {import('../shell/api.js').Policy | undefined} policy Undefined if it is gone. */
  function show(policy) {
    const wanted = JSON.stringify([policy?.watch, policy?.keep_history]);
    if (wanted === shown) return;
    shown = wanted;
    const current = nextSignal();
    if (!policy?.watch) return fill(element, policy && notWatched(name));
    const history = new HistoryPanel(name, watchOf(policy), current);
    const anomalies = anomaliesPanel(name, query.get('anomaly'), history, current);
    const pair = html('div', { class: 'watched' }, history.element, anomalies);
    fill(element, pair, normalPanel(name, watchOf(policy), current));
  }
  return { element, show };
}

/** @param {string} name */
function notWatched(name) {
  const words = html(
    'p',
    {},
    html('strong', {}, 'Not watched. '),
    'The server keeps no history of this distribution, and looks for no anomalies in it. To start:',
  );
  return html('div', { class: 'panel not-watched' }, words, watchCommand(name));
}

/**
 * @param {string} name
 * @param {string | null} id The anomaly that was asked for.
 * @param {HistoryPanel} history
 * @param {AbortSignal} signal
 */
function anomaliesPanel(name, id, history, signal) {
  const body = html('div', { class: 'episodes' }, loading());
  const toggle = button('', toggleExpanded, { class: 'quiet', hidden: '' });
  /** @type {api.Anomaly[]} */
  let all = [];
  /** @type {import('../ui/dom.js').Child} */
  let warning;
  let isExpanded = false;
  // A glob cannot escape `*`, so `?` stands in for it. `step` filters out other names that match.
  const match = name.replaceAll('*', '?');

  function toggleExpanded() {
    isExpanded = !isExpanded;
    show();
  }

  function show() {
    const chosen = all.find((one) => one.id === id) ?? all.find(({ to }) => to === null) ?? all[0];
    const others = all.filter((one) => one !== chosen);
    const links = others.slice(0, isExpanded ? undefined : COLLAPSED_ROWS).map(link);
    const gone = 'It was withdrawn when late events came, or it is too old.';
    refill(
      body,
      warning,
      id && chosen?.id !== id && caution('That anomaly is no longer listed', gone),
      chosen && details(chosen),
      links.length > 0 && html('h3', {}, 'Others, the latest first'),
      links.length > 0 && html('ol', {}, ...links),
      all.length === 0 && html('p', { class: 'note none' }, 'None is on record.'),
    );
    toggle.hidden = others.length <= COLLAPSED_ROWS;
    refill(toggle, isExpanded ? 'Show fewer' : `Show all ${others.length}`);
    history.mark(all, chosen, id !== null);
  }

  async function step() {
    warning = lagWarning(await api.watchesOf([name], signal));
    const query = { match, since: '0', limit: String(MAX_ANOMALIES) };
    const { anomalies: highest } = await api.anomalies(query, signal);
    all = highest
      .filter(({ distribution }) => distribution === name)
      .sort((a, b) => b.from - a.from);
    show();
  }

  /** @param {unknown} error */
  function failed(error) {
    refill(body, errorAlert(error));
    history.mark([], undefined, false);
  }

  poll({ step, failed, intervalMs: () => POLL_INTERVAL_MS, signal });
  return panel('Anomalies', toggle, body);
}

/** @param {api.Anomaly} anomaly */
function details(anomaly) {
  const { kind, state, from, to, detected, bins } = anomaly;
  const rows = bins.map(({ bin, observed, expected }) => {
    const difference = `${observed < expected ? '−' : '+'}${amount(Math.abs(observed - expected))}`;
    return {
      key: bin,
      cells: [foldable(bin, 28), amount(expected), exact(observed), html('b', {}, difference)],
    };
  });
  return html(
    'div',
    { class: `chosen ${kind}` },
    html(
      'p',
      {},
      kindTag(anomaly),
      html('b', {}, standing(anomaly)),
      anomaly.silenced && html('span', { class: 'tag plain' }, 'Silenced'),
    ),
    html('p', { class: 'lead' }, whatHappened(anomaly)),
    definitionList('step', {
      Started: moment(from),
      Detected: moment(detected, from),
      [to === null ? 'So far' : 'Lasted']: state !== 'unfinished' && duration((to ?? now()) - from),
      Score: score(anomaly.score),
    }),
    anomaly.ended === 'new_normal' && caution('It may not be over', NEW_NORMAL),
    rows.length > 0 &&
      dataTable('The bins that explain it', ['Bin', 'Expected', 'Observed', 'Change'], rows),
    html(
      'p',
      { class: 'note' },
      'A score of 1 is the alarm line, on one scale for all distributions.',
    ),
    html('a', { class: 'onward', href: incidentAddress(anomaly.incident) }, 'Open its incident'),
  );
}

/** @param {api.Anomaly} anomaly */
function link(anomaly) {
  const start = html(
    'span',
    {},
    moment(anomaly.from),
    anomaly.state === 'current' && ', under way',
  );
  const figure = html('span', { class: 'note' }, `score ${score(anomaly.score)}`);
  const anchor = html('a', { href: addressOf(anomaly) }, kindTag(anomaly), start, figure);
  return html('li', { 'data-key': anomaly.id }, anchor);
}
