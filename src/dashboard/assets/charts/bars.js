// A list of labelled bars. Rows are kept between updates, so that their widths animate.

import { foldable, html, refill } from '../ui/dom.js';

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
