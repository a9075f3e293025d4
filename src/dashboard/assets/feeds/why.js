// Why an item has its weight in a learned feed, and its slot: in words, as a bar, and in figures.

import { barSegment } from '../charts/bars.js';
import { foldable, html } from '../ui/dom.js';
import { amount } from '../ui/format.js';
import { sentence } from '../ui/states.js';
import { attributePairs, categoriesOf, commaList, itemLink, when } from './text.js';

/** @typedef {import('./api.js').Drawn} Drawn */
/** @typedef {import('./api.js').Source} Source */
/** @typedef {import('./api.js').Report[]} Recent The viewer's last clicks, the latest first. */

/** @type {Source[]} */
const SOURCES = ['popularity', 'segment', 'related', 'score'];
/** @type {Record<string, string>} */
const SLOTS = { pin: 'Pinned', explore: 'Exploring', recycle: 'Recycled' };
/** A source with less than this part of the whole is left out of the bar and the figures. */
const MIN_SOURCE_SHARE = 0.005;
const MAX_ATTRIBUTES = 5;

/**
 * A tag for an item that did not get its slot by its weight.
 * @param {Drawn} item
 */
export function slotTag({ why }) {
  const name = SLOTS[why.chosen];
  return name && html('span', { class: 'slot-tag' }, name);
}

/** @param {Drawn} item */
function reason(item) {
  const [tag, words] = [slotTag(item), sentence(item.why.reason)];
  if (!tag) return [words];
  // The reason for a pin may be no more than the word on its tag.
  return words.textContent === `${tag.textContent}.` ? [tag] : [tag, ' ', words];
}

/**
 * The click that led to an item, by its title. The service's reason has no titles or links.
 * @param {Drawn} item
 * @param {Recent} recent
 */
function origin({ id }, recent) {
  const [first, ...more] = recent.filter(({ learned }) =>
    learned.related.some((other) => other.id === id),
  );
  if (!first) return null;
  const others = more.length > 0 && ` and ${more.length} more of their clicks`;
  const words = ['Related to ', itemLink(first, 48), others || ', which they clicked', '.'];
  return html('p', { class: 'origin note' }, ...words);
}

/**
 * @param {Drawn} item
 * @param {Recent} recent
 * @param {number} maxWeight The weight that fills the bar.
 */
export function explanation(item, recent, maxWeight) {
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
    html('p', { class: 'reason' }, ...reason(item)),
    shown.includes('related') && origin(item, recent),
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
 * @param {Recent} recent
 */
export function slots(items, recent) {
  const maxWeight = Math.max(...items.map(({ why }) => why.weight));
  const row = (/** @type {Drawn} */ item, /** @type {number} */ index) =>
    html(
      'li',
      { 'data-key': item.id },
      html('span', { class: 'place note' }, String(index + 1)),
      html('div', {}, html('h3', {}, itemLink(item)), attributeLine(item)),
      explanation(item, recent, maxWeight),
    );
  return html('ol', { class: 'slots', 'aria-label': 'Feed' }, ...items.map(row));
}
