// What is doubtful about a preview or its catalog, each with the next step.

import { command } from '../ui/command.js';
import { html } from '../ui/dom.js';
import { caution, sentence } from '../ui/states.js';
import { itemLink } from './text.js';

/** @type {Record<string, string>} */
const TITLES = {
  missing_distribution: 'This page follows no distribution',
  no_shared_category: 'This page follows no distribution',
  unknown_attribute: 'Check the filter',
  pin_skipped: 'A pin was skipped',
  ran_out: 'The items have run out',
};

/**
 * @param {import('./api.js').Warning} warning
 * @param {import('./api.js').Catalog} catalog
 * @param {string} distribution
 */
export function serviceWarning({ code, message }, catalog, distribution) {
  const isOnWeights = ['missing_distribution', 'no_shared_category'].includes(code);
  const remedy = isOnWeights ? weightsRemedy(catalog, distribution) : [];
  return caution(TITLES[code] ?? 'Check the request', sentence(message), ...remedy);
}

/**
 * @param {import('./api.js').Catalog} catalog
 * @param {string} distribution
 */
function weightsRemedy({ categories }, distribution) {
  const [category] = categories.flatMap((one) => one.category ?? []);
  if (category === undefined) return [' Give the items categories, or empty “Weights from”.'];
  const mend = html('span', { class: 'remedy' }, command('incr', [distribution, category]));
  return [' Check the name, or count each click in it under the item’s category:', mend];
}

/** @param {import('./api.js').Pin} pin One of the policy's, which a stranger's page skips. */
export function deadPinWarning({ id, slot }) {
  const link = itemLink({ id, score: 0 }, 48);
  const rest = `, which is pinned to slot ${slot}. Open it to see why, or to unpin it.`;
  return caution('A pin has no effect', 'Feeds skip ', link, rest);
}

export function previewPinWarning() {
  const words = 'Viewers do not get the pins typed here. To pin an item for them, open it.';
  return caution('Preview only', words);
}
