// A chart of the top bins. It starts when the view opens, as the server keeps no history of them.

import { hueClass } from '../charts/bars.js';
import { Plot, linePath } from '../charts/plot.js';
import { currentRoute, replaceQuery } from '../shell/routes.js';
import { now, timeOfDay } from '../shell/time.js';
import { dataTable, lazyDetails, toggleGroup } from '../ui/controls.js';
import { foldable, html, panel, svg } from '../ui/dom.js';
import { brief, exact, percent } from '../ui/format.js';

/** @typedef {{at: number, bins: Map<string, import('../shell/api.js').Bin>}} Sample */

const MAX_SAMPLES = 600;
const MIN_SPAN_SECONDS = 20;
/** No line is drawn across a longer time than this between samples, such as an outage. */
const MAX_GAP_SECONDS = 35;
const MEASURES = {
  p: { exact: percent, tick: (/** @type {number} */ share) => `${brief(100 * share)}%` },
  count: { exact, tick: brief },
};

export class Chart {
  /** @type {Sample[]} */
  #samples = [];
  /** @type {keyof typeof MEASURES} */
  #measure = currentRoute().query.get('chart') === 'counts' ? 'count' : 'p';
  #measureToggle = toggleGroup('Chart', (measure) => {
    this.#measure = measure === 'count' ? 'count' : 'p';
    replaceQuery('chart', measure === 'count' ? 'counts' : null);
    this.#draw();
  });
  #table = lazyDetails('The latest figures as a table', () => [this.#latestFigures()]);
  #hues;
  #plot;

  /**
   * @param {Map<string, number>} hues The bins to draw, kept current by the caller.
   * @param {AbortSignal} signal
   */
  constructor(hues, signal) {
    this.#hues = hues;
    this.#plot = new Plot('The leading bins over time', signal);
    const parts = [this.#plot.element, this.#table.element];
    this.element = panel('Since you opened this', this.#measureToggle.element, ...parts);
  }

  /** @param {import('../shell/api.js').Bin[]} bins */
  add(bins) {
    if (this.#samples.length >= MAX_SAMPLES) this.#samples = downsample(this.#samples);
    if (now() - (this.#samples.at(-1)?.at ?? Infinity) > MAX_GAP_SECONDS) this.interrupt();
    this.#samples.push({ at: now(), bins: new Map(bins.map((bin) => [bin.bin, bin])) });
    this.#draw();
  }

  /** Breaks the lines here, since nothing is known of the time until the next sample. */
  interrupt() {
    const last = this.#samples.at(-1);
    if (last?.bins.size) this.#samples.push({ at: last.at, bins: new Map() });
  }

  #draw() {
    const [samples, measure] = [this.#samples, this.#measure];
    this.#measureToggle.show(Object.entries({ p: 'Shares', count: 'Counts' }), [measure]);
    this.#table.update();
    const known = samples.filter(({ bins }) => bins.size > 0);
    const [first, last] = [known[0], known.at(-1)];
    if (!first || !last) return;
    const names = [...this.#hues.keys()];
    const values = known.flatMap(({ bins }) => names.map((name) => bins.get(name)?.[measure] ?? 0));
    this.#plot.show({
      from: Math.min(first.at, last.at - MIN_SPAN_SECONDS),
      to: last.at,
      maxValue: Math.max(0, ...values),
      tick: MEASURES[measure].tick,
      marks: ({ x, y }) =>
        names.map((name) => {
          const points = samples.map(({ at, bins }) => {
            const value = bins.get(name)?.[measure];
            return value === undefined
              ? undefined
              : /** @type {[number, number]} */ ([x(at), y(value)]);
          });
          const classes = `leader ${hueClass(this.#hues.get(name))}`;
          return svg('path', { class: classes, 'data-key': name, d: linePath(points) });
        }),
      stops: known.map(({ at }) => at),
      defaultStop: known.length - 1,
      describe: (index) => this.#describe(known[index] ?? last),
    });
  }

  /**
   * The bins that have a line and were among those read, the largest first.
   * @param {Sample | undefined} sample
   */
  #drawnIn(sample) {
    return [...(sample?.bins.values() ?? [])].filter(({ bin }) => this.#hues.has(bin));
  }

  /** @param {Sample} sample */
  #describe(sample) {
    const [bins, time] = [this.#drawnIn(sample), timeOfDay(sample.at, true)];
    /** @param {import('../shell/api.js').Bin} bin */
    const figure = (bin) => MEASURES[this.#measure].exact(bin[this.#measure]);
    const keys = bins.map((bin) => {
      const attributes = { class: `key ${hueClass(this.#hues.get(bin.bin))}`, 'data-key': bin.bin };
      return html(
        'li',
        attributes,
        foldable(bin.bin, 28),
        html('span', { class: 'note' }, figure(bin)),
      );
    });
    return {
      spoken: [time, ...bins.map((bin) => `${bin.bin} ${figure(bin)}`)].join('; '),
      shown: [html('ul', { class: 'parts' }, html('li', {}, html('b', {}, time)), ...keys)],
    };
  }

  #latestFigures() {
    const bins = [...(this.#samples.findLast((sample) => sample.bins.size)?.bins.values() ?? [])];
    const rows = bins.map(({ bin, count, p }) => {
      return { key: bin, cells: [foldable(bin), exact(count), `${exact(100 * p)}%`] };
    });
    return dataTable('Counts', ['Bin', 'Count', 'Share'], rows);
  }
}

/**
 * Keeps one sample in each bucket of time, so that old and new parts have the same resolution.
 * @param {Sample[]} samples
 */
function downsample(samples) {
  const start = samples[0]?.at ?? 0;
  const bucketSeconds = ((samples.at(-1)?.at ?? 0) - start) / (MAX_SAMPLES / 2);
  /** @param {Sample | undefined} sample */
  const bucket = (sample) => sample && Math.floor((sample.at - start) / bucketSeconds);
  return samples.filter(
    (one, index) => !one.bins.size || bucket(one) !== bucket(samples[index - 1]),
  );
}
