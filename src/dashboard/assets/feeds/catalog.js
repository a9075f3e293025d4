// What holds for a whole catalog: what is popular in it now, and its policy.

import { definition } from '../ui/controls.js';
import { foldable, html, panel, refill } from '../ui/dom.js';
import * as feeds from './api.js';
import { lookUpPanel } from './lookup.js';
import { ranking } from './text.js';

const MAX_POPULAR_ITEMS = 8;

/** What each field of a policy means. The defaults for feeds are shown only if they are set. */
const POLICY_FIELDS = {
  half_life: 'Half-life of popularity',
  related_half_life: 'Half-life of related items',
  taste_half_life: 'Half-life of taste',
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
  repeat: 'Repeats clicked items',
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
 * @param {import('./text.js').Ranked[]} all
 * @param {feeds.Source} source
 * @param {string} ifNone
 */
function leaders(all, source, ifNone) {
  const rows = all.filter(({ size }) => size > 0).sort((a, b) => b.size - a.size);
  if (rows.length === 0) return html('p', { class: 'note' }, ifNone);
  return ranking(rows.slice(0, MAX_POPULAR_ITEMS), `from-${source}`);
}

export class CatalogPanels {
  #popular = html('div');
  #policy = html('div');
  #name;

  /**
   * @param {string} name
   * @param {AbortSignal} signal
   */
  constructor(name, signal) {
    this.#name = name;
    this.element = html(
      'div',
      { class: 'content whole-catalog' },
      lookUpPanel(name, signal),
      panel('Popular now', null, this.#popular),
      panel('Policy', null, this.#policy),
    );
  }

  /**
   * @param {string} segment Empty for no segment.
   * @param {AbortSignal} signal
   */
  async update(segment, signal) {
    const policy = await feeds.policy(this.#name, signal);
    const [popular, top] = await Promise.all([
      feeds.findItems(this.#name, '', MAX_POPULAR_ITEMS, signal),
      feeds.topItems(this.#name, policy, segment, signal),
    ]);
    const overall = popular.map((item) => ({ item, size: item.clicks }));
    const inSegment = top.map((item) => ({ item, size: item.why.sources.segment }));
    const hasClicks = overall.some(({ size }) => size > 0);
    const meaning = 'Recent clicks, as of the catalog’s latest, whatever its rules leave out.';
    const part = 'The part of each one’s weight that comes from this segment’s clicks.';
    refill(
      this.#popular,
      leaders(overall, 'popularity', 'No clicks yet. Send this catalog feedback, and it learns.'),
      hasClicks && html('p', { class: 'note' }, meaning),
      segment && html('h3', {}, 'In ', foldable(segment)),
      segment && leaders(inSegment, 'segment', 'No clicks are known from this segment.'),
      inSegment.some(({ size }) => size > 0) && html('p', { class: 'note' }, part),
    );
    refill(this.#policy, policyFacts(policy));
    return { policy, isLearned: hasClicks || top.some(feeds.isLearned) };
  }
}
