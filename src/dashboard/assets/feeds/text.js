// An item in words. Its data is only ever text: no image is loaded from it, and no link made to it.

import { barSegment } from '../charts/bars.js';
import { addressWith } from '../shell/routes.js';
import { DAY, MINUTE, day, now, parseTime } from '../shell/time.js';
import { foldable, html, label } from '../ui/dom.js';
import { amount, duration, truncateMiddle } from '../ui/format.js';

/** @typedef {import('./api.js').Item} Item */
/** @typedef {import('../ui/dom.js').Child} Child */

const TITLE_FIELDS = ['title', 'name'];
/** A longer title loses its middle in a link. The item's own view, where that leads, has it whole. */
const MAX_LINK_LENGTH = 120;

/** @param {unknown} value */
const isDisplayable = (value) =>
  typeof value === 'number' || (typeof value === 'string' && value.trim() !== '');

/** @param {Item} item */
export function titleOf({ id, data, attributes }) {
  const fields = [data, attributes].flatMap((object) =>
    typeof object === 'object' && object ? Object.entries(object) : [],
  );
  const named = TITLE_FIELDS.flatMap((wanted) =>
    fields.flatMap(([field, value]) => (field.toLowerCase() === wanted ? [value] : [])),
  );
  return String([...named, data].find(isDisplayable) ?? id);
}

/** @param {Item} item */
export function categoriesOf({ category, categories = [] }) {
  return category === undefined ? categories : [category];
}

/**
 * All that filters, caps and mutes can name: each attribute with each of its values, as text.
 * @param {Item} item
 * @returns {[string, string][]}
 */
export function attributePairs(item) {
  return Object.entries({ category: categoriesOf(item), ...item.attributes }).flatMap(
    ([name, values]) =>
      [values].flat().map((value) => /** @type {[string, string]} */ ([name, String(value)])),
  );
}

/**
 * A link to an item's own view, which keeps the preview's viewer and rules.
 * @param {Item} item
 * @param {number} [maxLength] How many characters of its title to show.
 */
export function itemLink(item, maxLength = MAX_LINK_LENGTH) {
  return html(
    'a',
    { href: addressWith({ item: item.id }) },
    label(truncateMiddle(titleOf(item), maxLength)),
  );
}

/**
 * The parts of a sentence that list user-supplied texts.
 * @param {string[]} texts
 * @returns {Child[]}
 */
export function commaList(texts) {
  return texts.flatMap((text, index) => [index > 0 && ', ', foldable(text)]);
}

/** @param {string} time */
export function when(time) {
  const seconds = now() - parseTime(time);
  const isRecent = seconds > -MINUTE && seconds < 2 * DAY;
  return isRecent ? `${duration(Math.max(0, seconds))} ago` : day(parseTime(time));
}

export function blockedTag() {
  return html('span', { class: 'tag' }, 'Blocked');
}

/** @typedef {{item: Item, size: number, isBlocked?: boolean}} Ranked */

/**
 * Items with a bar and a figure each, the largest first.
 * @param {Ranked[]} rows
 * @param {string} hue A class that gives the bars their colour.
 * @param {(size: number) => string} [format]
 */
export function ranking(rows, hue, format = amount) {
  const maxSize = Math.max(...rows.map(({ size }) => size));
  const row = (/** @type {Ranked} */ { item, size, isBlocked }) =>
    html(
      'li',
      { 'data-key': item.id },
      html('div', { class: 'tags' }, itemLink(item), isBlocked && blockedTag()),
      html('b', {}, format(size)),
      html('span', { class: 'track' }, barSegment(size / maxSize)),
    );
  return html('ol', { class: `ranking ${hue}` }, ...rows.map(row));
}
