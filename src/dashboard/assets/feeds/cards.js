// A feed that is weighted by category: its cards, and the weights that drew them.

import { Bars, Palette, hueClass } from '../charts/bars.js';
import { foldable, html, panel, refill } from '../ui/dom.js';
import { amount } from '../ui/format.js';
import { categoriesOf, commaList, itemLink } from './text.js';
import { slotTag } from './why.js';

const NO_CATEGORY = '(no category)';
const COLOURS = 8;
const UNDRAWN_ROWS = 16;
const MAX_CATEGORIES = 3;

export class CategoryFeed {
  #palette = new Palette();
  #bars = new Bars();
  #note = html('p', { class: 'note' });
  weights = panel(
    'Category weights',
    html('span', { class: 'note' }, 'weight · cards'),
    this.#bars.element,
    this.#note,
  );

  /**
   * @param {import('./weights.js').Weight[]} weights The largest first.
   * @param {string} distribution Empty if they are the sums of scores.
   * @param {import('./api.js').Feed} feed
   */
  showWeights(weights, distribution, { warnings = [] }) {
    const rows = weights.filter(({ drawn }, index) => drawn > 0 || index < UNDRAWN_ROWS);
    const nameOf = (/** @type {import('./weights.js').Weight} */ row) =>
      row.category ?? NO_CATEGORY;
    this.#palette.assign(rows.slice(0, COLOURS).map(nameOf));
    const bars = rows.map((row) => ({
      name: nameOf(row),
      size: row.weight,
      figure: amount(row.weight),
      aside: String(row.drawn),
      hue: this.#palette.hues.get(nameOf(row)),
    }));
    this.#bars.show(bars, rows[0]?.weight ?? 0);
    const isIgnored = warnings.some(({ code }) =>
      ['missing_distribution', 'no_shared_category'].includes(code),
    );
    refill(this.#note, explain(distribution, isIgnored));
  }

  /**
   * Cards in the colours of the weights that were last shown.
   * @param {import('./api.js').Drawn[]} items
   */
  cards(items) {
    const cards = items.map((item) => card(item, this.#palette));
    return html('ol', { class: 'cards', 'aria-label': 'Feed' }, ...cards);
  }
}

/**
 * @param {string} distribution
 * @param {boolean} isIgnored
 */
function explain(distribution, isIgnored) {
  if (!distribution)
    return 'Each weight is the sum of a category’s scores. Name a distribution above to follow its counts.';
  if (isIgnored)
    return 'That distribution has no count for any of these, so every category weighs 1.';
  return 'Each weight is a category’s decayed count, and at least 1. Within a category, higher scores tend to come first.';
}

/**
 * @param {import('./api.js').Drawn} item
 * @param {Palette} palette
 */
function card(item, palette) {
  const all = categoriesOf(item);
  const shown = all.length > 0 ? all.slice(0, MAX_CATEGORIES) : [NO_CATEGORY];
  const hue = shown.map((name) => palette.hues.get(name)).find((found) => found !== undefined);
  return html(
    'li',
    { class: hueClass(hue), 'data-key': item.id },
    html('div', { class: 'category' }, ...commaList(shown), all.length > shown.length && ', …'),
    html('h3', {}, itemLink(item)),
    slotTag(item),
    html(
      'div',
      { class: 'note' },
      foldable(item.id, 24),
      html('span', {}, `score ${amount(item.score)}`),
    ),
  );
}
