// The frame of a chart over time: its axes, and a cursor that a pointer, a finger or the keys move.
//
// The figures at the cursor stand under the chart, where no finger covers them. User-supplied text
// is never drawn in the chart itself, since SVG text cannot wrap.

import { html, refill, svg } from '../ui/dom.js';
import { timeTicks, valueTicks } from './axes.js';

/** @typedef {import('../ui/dom.js').Child} Child */
/** @typedef {{x: (time: number) => number, y: (value: number) => number, top: number, bottom: number}} Scales */
/**
 * @typedef {object} Drawing
 * @property {number} from
 * @property {number} to
 * @property {number} maxValue
 * @property {(value: number) => string} tick Formats a label of the value axis.
 * @property {(scales: Scales) => Child[]} marks
 * @property {number[]} stops The times at which the cursor can stand, in order. At least one.
 * @property {number} defaultStop The index of the stop at which the cursor starts.
 * @property {(stop: number) => {spoken: string, shown: Child[]}} describe
 */

const MARGIN = { top: 10, right: 6, bottom: 24 };
const CHARACTER_WIDTH = 7;
const TIME_LABEL_WIDTH = 70;
/** @type {Record<string, number>} */
const KEY_MOVES = {
  ...{ ArrowLeft: -1, ArrowDown: -1, PageDown: -10, Home: -Infinity },
  ...{ ArrowRight: 1, ArrowUp: 1, PageUp: 10, End: Infinity },
};

export class Plot {
  #picture = svg('g');
  #cursor = svg('line', { class: 'cursor' });
  #surface = html(
    'div',
    { class: 'plot', role: 'slider', tabindex: 0, 'aria-valuemin': 0 },
    svg('svg', { 'aria-hidden': 'true' }, this.#picture, this.#cursor),
  );
  #readout = html('div', { class: 'readout' });
  element = html('div', { class: 'chart', hidden: '' }, this.#surface, this.#readout);
  /** @type {Drawing | undefined} */
  #drawing;
  /** @type {Scales | undefined} */
  #scales;
  /** The time under the pointer. @type {number | undefined} */
  #hovered;
  /** The time that was tapped, clicked or reached with the keys. @type {number | undefined} */
  #chosen;
  #stop = 0;

  /**
   * @param {string} name
   * @param {AbortSignal} signal
   */
  constructor(name, signal) {
    const surface = this.#surface;
    surface.setAttribute('aria-label', name);
    const observer = new ResizeObserver(() => this.#draw());
    observer.observe(surface);
    signal.addEventListener('abort', () => observer.disconnect());
    surface.addEventListener('keydown', (event) => this.#press(event));
    for (const type of /** @type {const} */ (['pointerdown', 'pointermove', 'pointerleave']))
      surface.addEventListener(type, (event) => this.#point(event));
  }

  /** @param {Drawing | undefined} drawing */
  show(drawing) {
    this.#drawing = drawing;
    this.element.hidden = !drawing;
    this.#draw();
  }

  #draw() {
    const { clientWidth: width, clientHeight: height } = this.#surface;
    if (!this.#drawing || width === 0) return;
    const { from, to, maxValue, tick, marks } = this.#drawing;
    const values = valueTicks(maxValue);
    const ceiling = values.at(-1) ?? 1;
    const left = 10 + CHARACTER_WIDTH * Math.max(...values.map((value) => tick(value).length));
    const [top, right, bottom] = [MARGIN.top, width - MARGIN.right, height - MARGIN.bottom];
    const { x, y } = (this.#scales = scales({ from, to, ceiling }, { left, top, right, bottom }));
    const grid = values.flatMap((value) => [
      svg('line', { class: 'grid', x1: left, x2: right, y1: y(value), y2: y(value) }),
      svg('text', { x: left - 8, y: y(value) + 4, 'text-anchor': 'end' }, tick(value)),
    ]);
    const times = timeTicks(from, to, (right - left) / TIME_LABEL_WIDTH).flatMap(
      ({ time, text }) => [
        svg('line', { class: 'grid', x1: x(time), x2: x(time), y1: bottom, y2: bottom + 4 }),
        Math.min(x(time), width - x(time)) >= (CHARACTER_WIDTH * text.length) / 2 &&
          svg('text', { x: x(time), y: height - 5, 'text-anchor': 'middle' }, text),
      ],
    );
    refill(this.#picture, svg('g', {}, ...grid, ...times), svg('g', {}, ...marks(this.#scales)));
    this.#showCursor();
  }

  #showCursor() {
    if (!this.#drawing || !this.#scales) return;
    const [{ from, to, stops, defaultStop, describe }, { x, top, bottom }] = [
      this.#drawing,
      this.#scales,
    ];
    if (this.#chosen && (this.#chosen < from || this.#chosen > to)) this.#chosen = undefined;
    const time = this.#hovered ?? this.#chosen;
    this.#stop = time === undefined ? defaultStop : nearest(stops, (stop) => stop - time);
    const at = x(stops[this.#stop] ?? to);
    for (const [name, value] of Object.entries({ x1: at, x2: at, y1: top, y2: bottom }))
      this.#cursor.setAttribute(name, String(value));
    const { spoken, shown } = describe(this.#stop);
    const state = { valuemax: stops.length - 1, valuenow: this.#stop, valuetext: spoken };
    for (const [name, value] of Object.entries(state))
      this.#surface.setAttribute(`aria-${name}`, String(value));
    refill(this.#readout, ...shown);
  }

  /** @param {PointerEvent} event */
  #point({ type, clientX, buttons }) {
    if (!this.#drawing || !this.#scales) return;
    const [{ stops }, { x }] = [this.#drawing, this.#scales];
    const pointerX = clientX - this.#surface.getBoundingClientRect().left;
    const time = stops[nearest(stops, (stop) => x(stop) - pointerX)];
    this.#hovered = type === 'pointerleave' ? undefined : time;
    if (type === 'pointerdown' || (type === 'pointermove' && buttons)) this.#chosen = time;
    this.#showCursor();
  }

  /** @param {KeyboardEvent} event */
  #press(event) {
    const [move, stops] = [KEY_MOVES[event.key], this.#drawing?.stops ?? []];
    if ((!move && event.key !== 'Escape') || event.altKey || event.metaKey) return;
    event.preventDefault();
    this.#hovered = undefined;
    this.#chosen = move && stops[Math.max(0, Math.min(this.#stop + move, stops.length - 1))];
    this.#showCursor();
  }
}

/**
 * Maps times and values to pixels. Those outside the ranges are clamped to the box.
 * @param {{from: number, to: number, ceiling: number}} ranges
 * @param {{left: number, top: number, right: number, bottom: number}} box
 * @returns {Scales}
 */
export function scales({ from, to, ceiling }, { left, top, right, bottom }) {
  /** @type {(start: number, end: number, share: number) => number} */
  const between = (start, end, share) =>
    Math.round(10 * (start + (end - start) * Math.max(0, Math.min(share, 1)))) / 10;
  return {
    x: (time) => between(left, right, (time - from) / (to - from)),
    y: (value) => between(bottom, top, value / ceiling),
    top,
    bottom,
  };
}

/**
 * A line's path, which breaks at each absent point. A point by itself shows as a dot.
 * @param {([number, number] | undefined)[]} points
 */
export function linePath(points) {
  /** @type {(point: [number, number], index: number) => string} */
  const segment = (point, index) => (points[index - 1] ? `L${point}` : `M${point}h0`);
  return points.map((point, index) => (point ? segment(point, index) : '')).join('');
}

/**
 * @param {number[]} stops
 * @param {(stop: number) => number} distance
 */
function nearest(stops, distance) {
  const distances = stops.map((stop) => Math.abs(distance(stop)));
  return distances.indexOf(Math.min(...distances));
}
