// A list of labelled bars. Rows are kept between updates, so that their lengths glide.

import { foldable, html, refill } from './dom.js';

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

/** Gives the leaders colours, which they keep for as long as they lead. */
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

/** @param {string} name */
function newRow(name) {
  const [aside, figure, bar] = [html('span', { class: 'note' }), html('b'), html('i')];
  const track = html('span', { class: 'track' }, bar);
  return { element: html('li', {}, foldable(name), track, figure, aside), aside, figure, bar };
}

export class Bars {
  element = html('ol', { class: 'bars' });
  /** @type {Map<string, ReturnType<typeof newRow>>} */
  #rows = new Map();

  /**
   * @param {Bar[]} bars
   * @param {number} full The size that fills the track.
   */
  show(bars, full) {
    const before = this.#rows;
    this.#rows = new Map();
    for (const [place, { name, size, figure, aside, hue }] of bars.entries()) {
      const row = before.get(name) ?? newRow(name);
      before.delete(name);
      this.#rows.set(name, row);
      row.element.className = hueClass(hue);
      row.bar.style.width = `${full > 0 ? 100 * (size / full) : 0}%`;
      refill(row.figure, figure);
      refill(row.aside, aside);
      const there = this.element.children[place] ?? null;
      if (there !== row.element) this.element.insertBefore(row.element, there);
    }
    for (const row of before.values()) row.element.remove();
  }
}
