// What holds for a whole catalog: what is popular in it now, and its policy.

import { addressWith } from '../shell/routes.js';
import { definition, nameField } from '../ui/controls.js';
import { foldable, html, panel, refill } from '../ui/dom.js';
import * as feeds from './api.js';
import { ranking } from './text.js';

const MAX_POPULAR_ITEMS = 8;

/** What each field of a policy means. The defaults for feeds are shown only if they are set. */
const POLICY_FIELDS = {
  half_life: 'Half-life of popularity',
  related_half_life: 'Half-life of related items',
  taste_half_life: 'Half-life of taste',
  related_share: 'Share of related items',
  segment_share: 'Share of a segment',
  taste_share: 'Share of taste',
  forget_viewers_after: 'Viewers forgotten after',
  filter: 'Filter',
  max_per: 'Caps',
  pin: 'Pins',
  order: 'Order',
  focus: 'Focus',
  explore: 'Explore',
  newer_than: 'Only items newer than',
  age_half_life: 'Half-life by age',
  recycle: 'Recycles served items',
};

/**
 * A field of a policy as it would be typed in a preview.
 * @param {feeds.Policy} policy
 * @param {string} field
 */
export function policyText(policy, field) {
  const value = policy[field] ?? '';
  if (typeof value !== 'object') return String(value);
  if (field === 'filter') return JSON.stringify(value);
  const pairs = Array.isArray(value)
    ? value.map(({ id, slot }) => [id, slot])
    : Object.entries(value);
  return pairs.map((pair) => pair.join(':')).join(', ');
}

/** @param {feeds.Policy} policy */
function policyFacts(policy) {
  const rows = Object.entries(POLICY_FIELDS).map(([field, meaning]) => {
    const value = policyText(policy, field);
    return value && definition(meaning, foldable(value));
  });
  return html('dl', { class: 'pairs' }, ...rows);
}

/**
 * @param {feeds.Drawn[]} items
 * @param {feeds.Source} source
 * @param {string} ifNone
 */
function leaders(items, source, ifNone) {
  const rows = items
    .map((item) => ({ item, size: item.why.sources[source] }))
    .filter(({ size }) => size > 0)
    .sort((a, b) => b.size - a.size);
  if (rows.length === 0) return html('p', { class: 'note' }, ifNone);
  return ranking(rows.slice(0, MAX_POPULAR_ITEMS), `from-${source}`);
}

/** A form that opens an item by its id, since an item that is never drawn has no link to it. */
function lookUp() {
  const input = nameField('', { required: '' });
  const caption = html('label', {}, 'Item id', input);
  const form = html('form', { class: 'look-up' }, caption, html('button', {}, 'Open'));
  form.addEventListener('submit', (event) => {
    event.preventDefault();
    location.hash = addressWith({ item: input.value });
  });
  return form;
}

export class CatalogPanels {
  #popular = html('div');
  #policy = html('div');
  element = html(
    'div',
    { class: 'content whole-catalog' },
    panel('Popular now', null, this.#popular),
    panel('Look up an item', null, lookUp()),
    panel('Policy', null, this.#policy),
  );

  /**
   * @param {string} name
   * @param {string} segment Empty for no segment.
   * @param {AbortSignal} signal
   */
  async update(name, segment, signal) {
    const policy = await feeds.policy(name, signal);
    const [overall, inSegment] = await Promise.all([
      feeds.topItems(name, policy, '', signal),
      segment ? feeds.topItems(name, policy, segment, signal) : [],
    ]);
    const hasClicks = overall.some(({ why }) => why.sources.popularity > 0);
    const meaning =
      'Recent clicks, as of the catalog’s latest. They count for more while an item is rising.';
    refill(
      this.#popular,
      leaders(overall, 'popularity', 'No clicks yet. Send this catalog feedback, and it learns.'),
      hasClicks && html('p', { class: 'note' }, meaning),
      segment && html('h3', {}, 'In ', foldable(segment)),
      segment && leaders(inSegment, 'segment', 'No clicks are known from this segment.'),
    );
    refill(this.#policy, policyFacts(policy));
    return { policy, isLearned: overall.some(feeds.isLearned) };
  }
}
