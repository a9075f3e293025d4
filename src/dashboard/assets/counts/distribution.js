// One distribution, live: its history and anomalies, its counts, what is moving, and its policy.

import { Palette } from '../charts/bars.js';
import * as api from '../shell/api.js';
import { connection } from '../shell/connection.js';
import { poll } from '../shell/poll.js';
import { fill, heading, html, panel, refill } from '../ui/dom.js';
import { amount, plural } from '../ui/format.js';
import { empty, loading, problem, syntheticTag } from '../ui/states.js';
import { watchSection } from '../watch/section.js';
import { Chart } from './chart.js';
import { countsPanel, firstEvent } from './counts.js';
import { moversPanel } from './movers.js';
import { policyFields } from './policy.js';

/** Always read, so that a bin has a past in the chart by the time that it leads. */
const READ_BINS = 50;
const LINES = 6;

/**
 * @param {import('../shell/routes.js').Page} page
 * @param {string} name
 */
export function showDistribution(page, name) {
  const { root, signal } = page;
  let binCount = 0;
  const everyMs = () => Math.min(1000 + binCount / 50, 10_000);
  const [size, trouble] = [html('span', { class: 'note size' }), html('div', {}, loading())];
  const palette = new Palette();
  const watch = watchSection(page, name);
  const counts = countsPanel(page, name, palette, everyMs);
  const chart = new Chart(palette.hues, signal);
  const movers = moversPanel(page, name);
  const fields = html('dl', { class: 'policy' });
  const content = html(
    'div',
    { class: 'content', hidden: '' },
    watch.element,
    html('div', { class: 'pair' }, counts.element, chart.element),
    movers.element,
    panel('Policy', null, fields),
  );
  fill(root, heading(name, syntheticTag(name), size), trouble, content);

  async function step() {
    const [reading, policy] = await Promise.all([
      api.read(name, READ_BINS, signal),
      api.policy(name, signal),
    ]);
    binCount = reading.bin_count;
    content.hidden = false;
    fill(trouble);
    refill(size, `Total ${amount(reading.z)} in ${plural(binCount, 'bin')}`);
    palette.assign(reading.bins.slice(0, LINES).map(({ bin }) => bin));
    watch.show(policy);
    counts.show(reading);
    chart.add(reading.bins);
    movers.show(policy, binCount);
    refill(fields, ...policyFields(policy));
  }

  /** @param {unknown} error */
  function failed(error) {
    const advice =
      'It may have expired, or had no events yet. It shows here as soon as it has one:';
    const isMissing = api.hasCode(error, 'not_found');
    refill(
      trouble,
      isMissing ? empty('No such distribution', advice, firstEvent(name)) : problem(error),
    );
    content.hidden = true;
    fill(size);
    watch.show(undefined);
    chart.interrupt();
  }

  document.addEventListener('visibilitychange', () => chart.interrupt(), { signal });
  connection.addEventListener('silent', () => chart.interrupt(), { signal });
  poll({ step, failed, everyMs, signal });
}
