// One distribution, live: its total, its policy, its bars, their history, and what is moving.

import * as api from './api.js';
import { Bars, Palette } from './bars.js';
import { Chart } from './chart.js';
import { fill, heading, html, panel, refill } from './dom.js';
import { amount, percent, plural } from './format.js';
import { moversPanel } from './movers.js';
import { poll } from './poll.js';
import { remember } from './routes.js';
import { empty, loading, problem, shellWord, syntheticTag } from './states.js';

const FEW_BARS = 12;
/** Always read, so that a bin has a history by the time that it leads. */
const MANY_BARS = 50;
const LINES = 6;

/**
 * @param {import('./routes.js').Page} page
 * @param {string} name
 */
export function showDistribution(page, name) {
  const { root, signal } = page;
  const trouble = html('div', {}, loading());
  const facts = html('dl', { class: 'facts' });
  const palette = new Palette();
  const chart = new Chart(palette.hues, signal);
  const leaders = leadersPanel(name, palette);
  const history = panel('Since you opened this', measureSwitch(chart, page.query), chart.element);
  const content = html(
    'div',
    { class: 'content', hidden: '' },
    facts,
    html('div', { class: 'pair' }, leaders.element, history),
  );
  fill(root, heading(name, syntheticTag(name)), trouble, content);

  let binCount = 0;
  /** @type {HTMLElement | undefined} */
  let movers;

  async function step() {
    const [reading, policy] = await Promise.all([
      api.read(name, MANY_BARS, signal),
      api.policy(name, signal),
    ]);
    binCount = reading.bin_count;
    movers ??= content.appendChild(moversPanel(page, name, () => binCount));
    content.hidden = false;
    fill(trouble);
    refill(facts, ...describe(reading, policy));
    palette.assign(reading.bins.slice(0, LINES).map(({ bin }) => bin));
    leaders.show(reading);
    chart.add(reading.bins);
  }

  /** @param {unknown} error */
  function failed(error) {
    const missing = api.hasCode(error, 'not_found');
    const advice =
      'It may have expired, or had no events yet. It shows here as soon as it has one:';
    refill(
      trouble,
      missing ? empty('No such distribution', advice, firstEvent(name)) : problem(error),
    );
    if (missing) content.hidden = true;
    chart.interrupt();
  }

  document.addEventListener('visibilitychange', () => chart.interrupt(), { signal });
  poll({ step, failed, everyMs: () => Math.min(1000 + binCount / 50, 10_000), signal });
}

/**
 * @param {Chart} chart
 * @param {URLSearchParams} query
 */
function measureSwitch(chart, query) {
  const shares = html('button', { type: 'button' }, 'Shares');
  const counts = html('button', { type: 'button' }, 'Counts');
  /** @param {boolean} counting */
  const choose = (counting) => {
    shares.setAttribute('aria-pressed', String(!counting));
    counts.setAttribute('aria-pressed', String(counting));
    remember('chart', counting ? 'counts' : null);
    chart.plot(counting ? 'count' : 'p');
  };
  shares.addEventListener('click', () => choose(false));
  counts.addEventListener('click', () => choose(true));
  choose(query.get('chart') === 'counts');
  return html('div', { class: 'switch', role: 'group', 'aria-label': 'Chart' }, shares, counts);
}

/** @param {string} name */
function firstEvent(name) {
  return `forgettable incr ${shellWord(name)} BIN`;
}

/**
 * @param {api.Distribution} reading
 * @param {api.Policy} policy
 */
function describe({ z, bin_count }, policy) {
  const facts = {
    Total: amount(z),
    Bins: amount(bin_count),
    'Half-life': policy.decay === 'linear' ? 'none' : policy.half_life,
    Baseline: policy.baseline_half_life ?? 'none',
    Decay: policy.decay,
    'Dead bins': policy.prune ? 'pruned' : 'kept at 1',
    'Max bins': amount(policy.max_bins),
    'Idle expiry': policy.expire_after ?? 'never',
  };
  return Object.entries(facts).map(([term, value]) =>
    html('div', {}, html('dt', {}, term), html('dd', {}, value)),
  );
}

/**
 * @param {string} name
 * @param {Palette} palette
 */
function leadersPanel(name, palette) {
  const bars = new Bars();
  const rest = html('div', { class: 'note rest' });
  const toggle = html('button', { type: 'button', class: 'quiet' });
  let expanded = false;
  /** @type {api.Distribution | undefined} */
  let latest;
  let largest = 0;

  /** @param {api.Distribution} reading */
  function show(reading) {
    latest = reading;
    const bins = reading.bins.slice(0, expanded ? MANY_BARS : FEW_BARS);
    // Against the largest count yet seen, so that bars shrink as they are forgotten.
    largest = Math.max(largest, bins[0]?.count ?? 0);
    const rows = bins.map(({ bin, count, p }) => {
      return {
        name: bin,
        size: count,
        figure: amount(count),
        aside: percent(p),
        hue: palette.hues.get(bin),
      };
    });
    bars.show(rows, largest);
    toggle.hidden = reading.bins.length <= FEW_BARS;
    refill(toggle, expanded ? 'Show fewer' : 'Show more');
    const others = reading.bin_count - bins.length;
    const share = percent(
      Math.max(
        0,
        bins.reduce((left, { p }) => left - p, 1),
      ),
    );
    if (bins.length === 0) refill(rest, empty('No bins', 'Count an event:', firstEvent(name)));
    else refill(rest, others > 0 && `${share} is in ${plural(others, 'other bin')}.`);
  }

  toggle.addEventListener('click', () => {
    expanded = !expanded;
    if (latest) show(latest);
  });
  return { element: panel('Counts now', toggle, bars.element, rest), show };
}
