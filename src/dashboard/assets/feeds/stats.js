// How a catalog's real pages are doing: the click rate of each variant, with its margin.

import { barSegment } from '../charts/bars.js';
import { DENIED, hasCode } from '../shell/api.js';
import { latestOnly, poll } from '../shell/poll.js';
import { currentRoute, replaceQuery } from '../shell/routes.js';
import { dataTable, toggleGroup } from '../ui/controls.js';
import { foldable, html, panel, refill } from '../ui/dom.js';
import { amount, plural } from '../ui/format.js';
import { errorAlert } from '../ui/states.js';
import * as feeds from './api.js';

const POLL_INTERVAL_MS = 5000;
const DEFAULT_PERIOD = '24h';
/** @type {[string, string][]} */
const PERIODS = [
  [DEFAULT_PERIOD, '24 hours'],
  ['7d', '7 days'],
  ['30d', '30 days'],
];
/** The preview reports these for the whole page. */
const SAID_ELSEWHERE = ['not_found', ...DENIED];

/**
 * @param {string} name
 * @param {AbortSignal} signal
 */
export function statsPanel(name, signal) {
  const body = html('div');
  const periods = toggleGroup('Period', (since) => {
    replaceQuery('since', since === DEFAULT_PERIOD ? null : since);
    start();
  });
  const element = panel('Click rate', periods.element, body);
  element.classList.add('stats');
  const nextSignal = latestOnly(signal);

  function start() {
    const current = nextSignal();
    const since = currentRoute().query.get('since') || DEFAULT_PERIOD;
    periods.show(PERIODS, [since]);
    async function step() {
      refill(body, ...report(await feeds.stats(name, since, current)));
      element.hidden = false;
    }
    /** @param {unknown} error */
    function failed(error) {
      element.hidden = SAID_ELSEWHERE.some((code) => hasCode(error, code));
      refill(body, !element.hidden && errorAlert(error));
    }
    poll({ step, failed, intervalMs: () => POLL_INTERVAL_MS, signal: current });
  }

  start();
  return element;
}

/** @param {feeds.Stats} stats */
function report({ variants, items_shown }) {
  if (variants.length === 0) {
    const advice =
      'No page was served in this time. Your site’s feeds count here, and previews do not.';
    return [html('p', { class: 'note' }, advice)];
  }
  const scale = Math.max(...variants.map((variant) => interval(variant).high));
  const rows = variants.map((one) => ({
    key: one.variant,
    cells: [
      html('div', { class: 'variant' }, foldable(one.variant), one.shown > 0 && range(one, scale)),
      one.shown > 0 ? html('b', {}, finePercent(one.click_rate)) : '–',
      one.shown > 0 ? `±${finePercent(one.margin)}` : '–',
      ...[one.clicked, one.shown, one.pages].map(amount),
    ],
  }));
  const columns = ['Variant', 'Rate', 'Margin', 'Clicked', 'Shown', 'Pages'];
  const meaning = 'The rate is the share of shown items that were clicked, with a 95% margin. ';
  const doubt =
    variants.length > 1 && 'Where two ranges overlap, the difference may be down to chance. ';
  const reach = `These pages had ${plural(items_shown, 'different item')}.`;
  return [
    dataTable('Variants', columns, rows),
    html('p', { class: 'note' }, meaning, doubt, reach),
  ];
}

/**
 * Variants often differ by less than a tenth of a point.
 * @param {number} share
 */
function finePercent(share) {
  return `${(100 * share).toFixed(2)}%`;
}

/** @param {feeds.Variant} variant */
function interval({ click_rate, margin }) {
  return { low: Math.max(0, click_rate - margin), high: Math.min(1, click_rate + margin) };
}

/**
 * The margin as a band, and the rate as a mark within it.
 * @param {feeds.Variant} variant
 * @param {number} scale The rate at the right end.
 */
function range(variant, scale) {
  const { low, high } = interval(variant);
  const share = (/** @type {number} */ rate) => rate / scale || 0;
  const band = barSegment(share(high - low));
  band.style.marginLeft = `${100 * share(low)}%`;
  const mark = html('u', { style: `left: ${100 * share(variant.click_rate)}%` });
  return html('span', { class: 'track range', 'aria-hidden': 'true' }, band, mark);
}
