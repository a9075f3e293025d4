// A line chart of the leading bins since the view was opened.

import { hueClass } from './bars.js';
import { fill, html, svg } from './dom.js';
import { amount, brief, duration, letters, percent } from './format.js';

/** @typedef {{seconds: number, bins: Map<string, import('./api.js').Bin>}} Sample */

const MOST_SAMPLES = 600;
const SHORTEST_SPAN_SECONDS = 20;
const MARGIN = { top: 10, bottom: 24, left: 44 };
const LABEL_HEIGHT = 16;
const MEASURES = {
  p: { exact: percent, round: (/** @type {number} */ share) => `${brief(100 * share)}%` },
  count: { exact: amount, round: brief },
};

export class Chart {
  #drawing = svg('svg', { role: 'img', 'aria-label': 'The leading bins over time' });
  element = html('div', { class: 'chart' }, this.#drawing);
  /** @type {Sample[]} */
  #samples = [];
  /** @type {keyof typeof MEASURES} */
  #measure = 'p';
  #hues;

  /**
   * @param {Map<string, number>} hues The bins to draw, kept current by the caller.
   * @param {AbortSignal} signal
   */
  constructor(hues, signal) {
    this.#hues = hues;
    const observer = new ResizeObserver(() => this.#draw());
    observer.observe(this.element);
    signal.addEventListener('abort', () => observer.disconnect());
  }

  /** @param {keyof typeof MEASURES} measure */
  plot(measure) {
    this.#measure = measure;
    this.#draw();
  }

  /** @param {import('./api.js').Bin[]} bins */
  add(bins) {
    if (this.#samples.length >= MOST_SAMPLES) this.#samples = thinned(this.#samples);
    const byName = new Map(bins.map((bin) => [bin.bin, bin]));
    this.#samples.push({ seconds: Date.now() / 1000, bins: byName });
    this.#draw();
  }

  /** Breaks the lines here, since nothing is known of the time until the next sample. */
  interrupt() {
    if (this.#samples.at(-1)?.bins.size) this.add([]);
  }

  #draw() {
    const samples = this.#samples;
    const [first, last] = [samples[0], samples.findLast(({ bins }) => bins.size > 0)];
    const { clientWidth: width, clientHeight: height } = this.element;
    if (!first || !last || width === 0) return;
    const names = [...this.#hues.keys()];
    const { exact, round } = MEASURES[this.#measure];
    /** @param {string} name */
    const series = (name) => samples.map(({ bins }) => bins.get(name)?.[this.#measure]);
    const highest = Math.max(...names.flatMap(series).map((value) => value ?? 0));
    const step = gridStep(highest || 1);
    const steps = Math.max(1, Math.ceil(highest / step));
    const span = Math.max(SHORTEST_SPAN_SECONDS, last.seconds - first.seconds);
    const [right, bottom] = [width - (width < 480 ? 76 : 100), height - MARGIN.bottom];
    const xs = samples.map(
      ({ seconds }) => right - ((last.seconds - seconds) / span) * (right - MARGIN.left),
    );
    /** @param {number} value */
    const y = (value) => bottom - (value / (steps * step)) * (bottom - MARGIN.top);

    const grid = Array.from({ length: steps + 1 }, (_, line) => line * step).flatMap((value) => [
      svg('line', { x1: MARGIN.left, x2: right, y1: y(value), y2: y(value) }),
      axisText(MARGIN.left - 8, y(value) + 4, 'end', round(value)),
    ]);
    const ends = names.map((name) => ({ name, value: last.bins.get(name)?.[this.#measure] ?? 0 }));
    ends.sort((a, b) => b.value - a.value);
    const labelHeights = spreadOut(
      ends.map(({ value }) => y(value)),
      bottom,
    );
    const lines = ends.map(({ name, value }, place) =>
      svg(
        'g',
        { class: hueClass(this.#hues.get(name)) },
        svg('title', {}, `${name}: ${exact(value)}`),
        svg('path', { d: trace(xs, series(name), y) }),
        svg('circle', { cx: right, cy: y(value), r: 3 }),
        svg('text', { x: right + 10, y: (labelHeights[place] ?? 0) + 4 }, shortened(name, width)),
      ),
    );
    const times = [
      axisText(MARGIN.left, height - 4, 'start', `${duration(span)} ago`),
      axisText(right, height - 4, 'end', 'now'),
    ];
    fill(this.#drawing, ...grid, ...times, ...lines);
  }
}

/** @type {(x: number, y: number, anchor: string, text: string) => SVGTextElement} */
const axisText = (x, y, anchor, text) => svg('text', { x, y, 'text-anchor': anchor }, text);

/**
 * The round step that reaches `highest` in at most five.
 * @param {number} highest
 */
function gridStep(highest) {
  const unit = 10 ** Math.floor(Math.log10(highest / 5));
  return unit * ([1, 2, 5].find((times) => 5 * times * unit >= highest) ?? 10);
}

/**
 * A bin's line, with gaps where its value is not known.
 * @param {number[]} xs
 * @param {(number | undefined)[]} values
 * @param {(value: number) => number} y
 */
function trace(xs, values, y) {
  const segments = values.map((value, place) => {
    if (value === undefined) return '';
    const pen = values[place - 1] === undefined ? 'M' : 'L';
    return `${pen}${xs[place]?.toFixed(1)} ${y(value).toFixed(1)}`;
  });
  return segments.join('');
}

/**
 * Drops samples that are close to the one before, so that old and new stay equally detailed.
 * @param {Sample[]} samples
 */
function thinned(samples) {
  const start = samples[0]?.seconds ?? 0;
  const slotSeconds = ((samples.at(-1)?.seconds ?? 0) - start) / (MOST_SAMPLES / 2);
  /** @param {Sample | undefined} sample */
  const slot = (sample) => sample && Math.floor((sample.seconds - start) / slotSeconds);
  return samples.filter((now, place) => !now.bins.size || slot(now) !== slot(samples[place - 1]));
}

/**
 * Moves labels, given from the top down, until none overlaps another or passes `bottom`.
 * @param {number[]} heights
 * @param {number} bottom
 */
function spreadOut(heights, bottom) {
  let above = -Infinity;
  return heights.map((height, place) => {
    above = Math.max(height, above + LABEL_HEIGHT);
    return Math.min(above, bottom - (heights.length - 1 - place) * LABEL_HEIGHT);
  });
}

/**
 * @param {string} name
 * @param {number} width
 */
function shortened(name, width) {
  const [all, most] = [letters(name), width < 480 ? 9 : 12];
  return all.length > most ? [...all.slice(0, 4), '…', ...all.slice(5 - most)].join('') : name;
}
