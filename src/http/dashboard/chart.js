// A line chart of the leading shares since the view was opened.

import { hueClass } from './bars.js';
import { fill, html, svg } from './dom.js';
import { duration, percent } from './format.js';

/** @typedef {{seconds: number, shares: Map<string, number>}} Sample */

const MOST_SAMPLES = 600;
const SHORTEST_SPAN_SECONDS = 20;
const MARGIN = { top: 10, bottom: 24, left: 44 };
const LABEL_HEIGHT = 16;
const GRID_STEPS = [1e-6, 1e-5, 1e-4, 1e-3, 0.01, 0.1].flatMap((unit) => [unit, 2 * unit, 5 * unit]);

export class Chart {
  #drawing = svg('svg', { role: 'img', 'aria-label': 'The shares of the leading bins over time' });
  element = html('div', { class: 'chart' }, this.#drawing);
  /** @type {Sample[]} */
  #samples = [];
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

  /** @param {import('./api.js').Bin[]} bins */
  add(bins) {
    if (this.#samples.length === MOST_SAMPLES) this.#samples = thinned(this.#samples);
    const shares = new Map(bins.map(({ bin, p }) => [bin, p]));
    this.#samples.push({ seconds: Date.now() / 1000, shares });
    this.#draw();
  }

  /** Breaks the lines here, since nothing is known of the time until the next sample. */
  interrupt() {
    if (this.#samples.at(-1)?.shares.size) this.add([]);
  }

  #draw() {
    const samples = this.#samples;
    const [first, last] = [samples[0], samples.findLast(({ shares }) => shares.size > 0)];
    const { clientWidth: width, clientHeight: height } = this.element;
    if (!first || !last || width === 0) return;
    const names = [...this.#hues.keys()];
    const highest = Math.max(...samples.flatMap(({ shares }) => names.map((n) => shares.get(n) ?? 0)));
    const step = GRID_STEPS.find((size) => 5 * size >= highest) ?? 0.2;
    const steps = Math.max(1, Math.ceil(highest / step));
    const span = Math.max(SHORTEST_SPAN_SECONDS, last.seconds - first.seconds);
    const [right, bottom] = [width - (width < 480 ? 76 : 100), height - MARGIN.bottom];
    /** @param {number} seconds */
    const x = (seconds) => right - ((last.seconds - seconds) / span) * (right - MARGIN.left);
    /** @param {number} share */
    const y = (share) => bottom - (share / (steps * step)) * (bottom - MARGIN.top);

    const grid = Array.from({ length: steps + 1 }, (_, line) => line * step).flatMap((share) => [
      svg('line', { x1: MARGIN.left, x2: right, y1: y(share), y2: y(share) }),
      axisText(MARGIN.left - 8, y(share) + 4, 'end', `${Number((100 * share).toPrecision(3))}%`),
    ]);
    const ends = names.map((name) => ({ name, share: last.shares.get(name) ?? 0 }));
    ends.sort((a, b) => b.share - a.share);
    const labelHeights = spreadOut(ends.map(({ share }) => y(share)), bottom);
    const lines = ends.map(({ name, share }, place) =>
      svg(
        'g',
        { class: hueClass(this.#hues.get(name)) },
        svg('title', {}, `${name}: ${percent(share)}`),
        svg('path', { d: trace(samples, name, x, y) }),
        svg('circle', { cx: right, cy: y(share), r: 3 }),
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
 * A bin's line, with gaps where its share is not known.
 * @param {Sample[]} samples
 * @param {string} name
 * @param {(seconds: number) => number} x
 * @param {(share: number) => number} y
 */
function trace(samples, name, x, y) {
  const segments = samples.map(({ seconds, shares }, place) => {
    const share = shares.get(name);
    if (share === undefined) return '';
    const pen = samples[place - 1]?.shares.has(name) ? 'L' : 'M';
    return `${pen}${x(seconds).toFixed(1)} ${y(share).toFixed(1)}`;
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
  return samples.filter((now, place) => !now.shares.size || slot(now) !== slot(samples[place - 1]));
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
  const [letters, most] = [[...name], width < 480 ? 9 : 12];
  return letters.length > most ? `${letters.slice(0, most - 1).join('')}…` : name;
}
