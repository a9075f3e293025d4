// Why an item has its weight in a learned feed, and its slot: in words, as a bar, and in figures.

import { barSegment } from '../charts/bars.js';
import { foldable, html } from '../ui/dom.js';
import { amount } from '../ui/format.js';
import { attributePairs, categoriesOf, commaList, itemLink, when } from './text.js';

/** @typedef {import('./api.js').Drawn} Drawn */
/** @typedef {import('./api.js').Source} Source */
/** @typedef {import('../ui/dom.js').Child} Child */
/**
 * @typedef {object} Audience Whom a page was drawn for.
 * @property {string} segment
 * @property {import('./api.js').Report[]} recent The viewer's last clicks, the latest first.
 */

/** @type {Source[]} */
const SOURCES = ['popularity', 'segment', 'related', 'score'];
/** @type {Record<string, [string, string]>} */
const SLOTS = {
  pin: ['Pinned', 'It has this slot whatever it weighs.'],
  explore: ['Exploring', 'It gets a chance to earn clicks.'],
  recycle: ['Recycled', 'They were served it before, and nothing unseen is left.'],
};
/** A factor is put into words if it is beyond this, either way. */
const NOTABLE_FACTOR = 1.25;
/** A source with less than this part of the whole is left out of the bar and the figures. */
const MIN_SOURCE_SHARE = 0.005;
const FEW_CLICKS = 5;
const MAX_ATTRIBUTES = 5;

/**
 * A tag for an item that did not get its slot by its weight.
 * @param {Drawn} item
 */
export function slotTag({ why }) {
  const name = SLOTS[why.chosen]?.[0];
  return name && html('span', { class: 'slot-tag' }, name);
}

/**
 * @param {Drawn} item
 * @param {Audience} audience
 * @returns {Child[]}
 */
function mainSource({ id, why: { sources } }, { segment, recent }) {
  const largest = Math.max(...Object.values(sources));
  if (sources.score === largest) return ['It goes by its score, with few clicks or none.'];
  if (sources.popularity === largest)
    return [largest < FEW_CLICKS ? 'A few have clicked it lately.' : 'Popular with everyone.'];
  if (sources.segment === largest) return ['Popular in ', foldable(segment), '.'];
  const [first, ...more] = recent.filter(({ learned }) =>
    learned.related.some((other) => other.id === id),
  );
  if (!first) return ['Related to their last clicks.'];
  const others = more.length > 0 && ` and ${more.length} more of their clicks`;
  return ['Related to ', itemLink(first, 48), others || ', which they clicked', '.'];
}

/**
 * @param {Drawn} item
 * @param {Audience} audience
 * @returns {Child[]}
 */
function reason(item, audience) {
  const { chosen, taste, age } = item.why;
  if (SLOTS[chosen]) return [slotTag(item), ` ${SLOTS[chosen][1]}`];
  const [category = '', ...more] = categoriesOf(item);
  const kind = category && more.length === 0 ? foldable(category) : 'items of its kind';
  return [
    ...mainSource(item, audience),
    ...(taste > NOTABLE_FACTOR ? [' They favour ', kind, '.'] : []),
    ...(taste < 1 / NOTABLE_FACTOR ? [' They lean away from ', kind, '.'] : []),
    age < 1 / NOTABLE_FACTOR && ' Its age counts against it.',
  ];
}

/**
 * @param {Drawn} item
 * @param {Audience} audience
 * @param {number} maxWeight The weight that fills the bar.
 */
export function explanation(item, audience, maxWeight) {
  const { weight, sources, taste, age } = item.why;
  const sum = Object.values(sources).reduce((total, part) => total + part);
  const shown = SOURCES.filter((source) => sources[source] > MIN_SOURCE_SHARE * sum);
  const parts = shown.map((source) => {
    const share = (weight / maxWeight || 0) * (sources[source] / sum);
    return barSegment(share, { class: `from-${source}` });
  });
  const terms = shown.map((source) =>
    html('span', { class: `term from-${source}` }, `${source} ${amount(sources[source])}`),
  );
  const factors = Object.entries({ taste, age }).flatMap(([name, factor]) =>
    amount(factor) === '1' ? [] : [html('span', {}, `${name} ×${amount(factor)}`)],
  );
  return html(
    'div',
    { class: 'why' },
    html('p', { class: 'reason' }, ...reason(item, audience)),
    html('span', { class: 'track' }, ...parts),
    html('b', {}, html('span', { class: 'note' }, 'Weight '), amount(weight)),
    html('p', { class: 'terms note' }, ...terms, ...factors),
  );
}

/** @param {Drawn} item */
function attributeLine(item) {
  const categories = categoriesOf(item);
  const attributes = attributePairs(item).filter(([name]) => name !== 'category');
  const more = categories.length > MAX_ATTRIBUTES && ', …';
  const parts = [
    categories.length > 0 && [...commaList(categories.slice(0, MAX_ATTRIBUTES)), more],
    ...attributes
      .slice(0, MAX_ATTRIBUTES)
      .map(([name, value]) => [foldable(name), ':', foldable(value)]),
    item.published && [`published ${when(item.published)}`],
  ];
  const spans = parts.map((part) => part && html('span', {}, ...part));
  return html('p', { class: 'traits note' }, ...spans);
}

/**
 * A learned page, each item beside its explanation.
 * @param {Drawn[]} items
 * @param {Audience} audience
 */
export function slots(items, audience) {
  const maxWeight = Math.max(...items.map(({ why }) => why.weight));
  const row = (/** @type {Drawn} */ item, /** @type {number} */ index) =>
    html(
      'li',
      { 'data-key': item.id },
      html('span', { class: 'place note' }, String(index + 1)),
      html('div', {}, html('h3', {}, itemLink(item)), attributeLine(item)),
      explanation(item, audience, maxWeight),
    );
  return html('ol', { class: 'slots', 'aria-label': 'Feed' }, ...items.map(row));
}
