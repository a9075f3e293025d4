// One distribution, live: its history and anomalies, its counts, what is moving, and its policy.

import { Palette } from '../charts/bars.js';
import * as api from '../shell/api.js';
import { connection } from '../shell/connection.js';
import { poll } from '../shell/poll.js';
import { fill, heading, html, panel, refill } from '../ui/dom.js';
import { amount, plural } from '../ui/format.js';
import { empty, errorAlert, loading, syntheticTag } from '../ui/states.js';
import { watchSection } from '../watch/section.js';
import { Chart } from './chart.js';
import { countsPanel, firstEvent } from './counts.js';
import { moversPanel } from './movers.js';
import { policyFields } from './policy.js';

/** More bins are read than drawn, so that a bin already has samples when it reaches the top. */
const READ_BINS = 50;
const LINES = 6;

/**
 * @param {import('../shell/routes.js').Page} page
 * @param {string} name
 */
export function showDistribution(page, name) {
  const { root, signal } = page;
  let binCount = 0;
  const intervalMs = () => Math.min(1000 + binCount / 50, 10_000);
  const [size, errorBox] = [html('span', { class: 'note size' }), html('div', {}, loading())];
  const palette = new Palette();
  const watch = watchSection(page, name);
  const counts = countsPanel(page, name, palette, intervalMs);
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
  fill(root, heading(name, syntheticTag(name), size), errorBox, content);

  async function step() {
    const [reading, policy] = await Promise.all([
      api.read(name, READ_BINS, signal),
      api.policy(name, signal),
    ]);
    binCount = reading.bin_count;
    content.hidden = false;
    fill(errorBox);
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
      errorBox,
      isMissing ? empty('No such distribution', advice, firstEvent(name)) : errorAlert(error),
    );
    content.hidden = true;
    fill(size);
    watch.show(undefined);
    chart.interrupt();
  }

  document.addEventListener('visibilitychange', () => chart.interrupt(), { signal });
  connection.addEventListener('silent', () => chart.interrupt(), { signal });
  poll({ step, failed, intervalMs, signal });
}
