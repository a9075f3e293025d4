// A distribution's largest bins, and any other that the reader looks up.

import { Bars } from '../charts/bars.js';
import * as api from '../shell/api.js';
import { debounceInput, latestOnly, poll } from '../shell/poll.js';
import { replaceQuery } from '../shell/routes.js';
import { command } from '../ui/command.js';
import { button, nameField } from '../ui/controls.js';
import { fill, foldable, html, panel, refill } from '../ui/dom.js';
import { amount, exact, percent, plural } from '../ui/format.js';
import { empty, errorAlert } from '../ui/states.js';

const COLLAPSED_BARS = 10;
const EXPLANATION =
  'These are expected counts: what is left of the events on average, now that they have faded. So a count can have a fraction.';

/** @param {string} name */
export function firstEvent(name) {
  return command('incr', [name, 'example']);
}

/**
 * @param {import('../shell/routes.js').Page} page
 * @param {string} name
 * @param {import('../charts/bars.js').Palette} palette
 * @param {() => number} intervalMs
 */
export function countsPanel(page, name, palette, intervalMs) {
  const bars = new Bars();
  const rest = html('div', { class: 'note rest' });
  const toggle = button('', toggleExpanded, { class: 'quiet' });
  let isExpanded = false;
  /** @type {api.Distribution | undefined} */
  let latest;
  let largest = 0;

  function toggleExpanded() {
    isExpanded = !isExpanded;
    if (latest) show(latest);
  }

  /** @param {api.Distribution} reading */
  function show(reading) {
    latest = reading;
    const bins = reading.bins.slice(0, isExpanded ? undefined : COLLAPSED_BARS);
    // Bars are scaled to the largest count seen so far, so that they shrink as counts decay.
    largest = Math.max(largest, bins[0]?.count ?? 0);
    const rows = bins.map(({ bin, count, p }) => {
      const hue = palette.hues.get(bin);
      return { name: bin, size: count, figure: amount(count), aside: percent(p), hue };
    });
    bars.show(rows, largest);
    toggle.hidden = reading.bins.length <= COLLAPSED_BARS;
    refill(toggle, isExpanded ? 'Show fewer' : 'Show more');
    const others = reading.bin_count - bins.length;
    const left = bins.reduce((share, { p }) => share - p, 1);
    const remainder =
      others > 0 && `${percent(Math.max(0, left))} is in ${plural(others, 'other bin')}. `;
    if (bins.length === 0) refill(rest, empty('No bins', 'Count an event:', firstEvent(name)));
    else refill(rest, remainder, EXPLANATION);
  }

  const element = panel('Counts now', toggle, lookUp(page, name, intervalMs), bars.element, rest);
  return { element, show };
}

/**
 * @param {import('../shell/routes.js').Page} page
 * @param {string} name
 * @param {() => number} intervalMs
 */
function lookUp({ query, signal }, name, intervalMs) {
  const input = nameField(query.get('bin') ?? '', {
    type: 'search',
    'aria-label': 'Look up a bin',
    placeholder: 'Look up any bin',
  });
  const result = html('div', { class: 'found' });
  const nextSignal = latestOnly(signal);

  function restartPoll() {
    const [bin, current] = [input.value, nextSignal()];
    replaceQuery('bin', bin || null);
    if (!bin) return fill(result);
    async function step() {
      const [{ count = 0, p = 0 } = {}] = (await api.readBins(name, [bin], current)).bins;
      const figures = count > 0 && [
        html('b', {}, exact(count)),
        html('span', { class: 'note' }, percent(p)),
      ];
      const none = html(
        'span',
        { class: 'note' },
        'has no count. Give its whole name; capitals matter.',
      );
      refill(result, foldable(bin), ...(figures || [none]));
    }
    poll({
      step,
      failed: (error) => refill(result, errorAlert(error)),
      intervalMs,
      signal: current,
    });
  }

  debounceInput(input, restartPoll, signal);
  restartPoll();
  return html('div', { class: 'bin-search' }, input, result);
}
