// A list of labelled bars. Rows are kept between updates, so that their widths animate.

import { foldable, html, refill } from '../ui/dom.js';
import { amount } from '../ui/format.js';

/** A bin is coloured if it is this many times its expected count, or that share of it, and beyond chance. */
const [NOTABLE_RATIO, NOTABLE_DEVIATIONS] = [1.5, 4];

/** @typedef {{bin?: string, observed: number, expected: number, partial?: boolean}} Pair Without `bin` it is all others. */
/**
 * @typedef {object} Bar
 * @property {string} name
 * @property {number} size
 * @property {string} figure
 * @property {string} aside
 * @property {number | undefined} hue
 */

/**
 * The class that gives an element one of the palette's colours, or grey.
 * @param {number | undefined} hue
 */
export function hueClass(hue) {
  return `hue-${hue ?? 'none'}`;
}

/**
 * The filled part of a bar, or one of several.
 * @param {number} share Its part of the track's width, from 0 to 1.
 * @param {import('../ui/dom.js').Attributes} [attributes]
 */
export function barSegment(share, attributes = {}) {
  return html('i', { ...attributes, style: `width: ${100 * share}%` });
}

/** Assigns colours to the top names. Each keeps its colour for as long as it stays among them. */
export class Palette {
  /** @type {Map<string, number>} */
  hues = new Map();

  /** @param {string[]} leaders At most eight. */
  assign(leaders) {
    for (const name of this.hues.keys()) if (!leaders.includes(name)) this.hues.delete(name);
    for (const name of leaders.filter((leader) => !this.hues.has(leader))) {
      const taken = new Set(this.hues.values());
      this.hues.set(
        name,
        leaders.findIndex((_, hue) => !taken.has(hue)),
      );
    }
  }
}

export class Bars {
  element = html('ol', { class: 'bars' });

  /**
   * @param {Bar[]} bars
   * @param {number} maxSize The size that fills the track.
   */
  show(bars, maxSize) {
    const rows = bars.map(({ name, size, figure, aside, hue }) => {
      const bar = barSegment(maxSize > 0 ? size / maxSize : 0);
      return html(
        'li',
        { class: hueClass(hue), 'data-key': name },
        foldable(name, 36),
        html('span', { class: 'track' }, bar),
        html('b', {}, figure),
        html('span', { class: 'note' }, aside),
      );
    });
    refill(this.element, ...rows);
  }
}

/** @param {Pair[]} pairs */
export function largestIn(pairs) {
  return Math.max(0, ...pairs.flatMap(({ observed, expected }) => [observed, expected]));
}

/**
 * Bars of events, each with a mark at what was expected.
 * @param {string} name
 * @param {Pair[]} pairs
 * @param {number} [largest] The count that fills the track.
 */
export function barsAgainst(name, pairs, largest = largestIn(pairs)) {
  const rows = pairs.map(({ bin, observed, expected, partial }) => {
    const [low, high] = [Math.min(observed, expected), Math.max(observed, expected)];
    const isNotable =
      high > NOTABLE_RATIO * low && high - low > NOTABLE_DEVIATIONS * Math.sqrt(high);
    // A partial count that is low may only be lacking events.
    const tone =
      !isNotable || (partial && observed < expected)
        ? 'hue-none'
        : observed > expected
          ? 'spike'
          : 'drop';
    const mark = html('u', { style: `left: ${(100 * expected) / (largest || 1)}%` });
    return html(
      'li',
      { class: tone, 'data-key': bin === undefined ? '' : `=${bin}` },
      bin === undefined ? html('span', { class: 'others' }, 'All others') : foldable(bin, 28),
      html('span', { class: 'track' }, barSegment(observed / (largest || 1)), mark),
      html('b', {}, partial && '≥', amount(observed)),
      html('span', { class: 'note' }, `vs ${amount(expected)}`),
    );
  });
  return html('ol', { class: 'against', 'aria-label': name }, ...rows);
}
