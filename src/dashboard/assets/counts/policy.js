// A distribution's whole policy, under the names that the API and the config file use.

import { html } from '../ui/dom.js';

/** @type {Record<string, string>} */
const MEANINGS = {
  half_life: 'Counts halve in this time',
  decay: 'The law by which they fade',
  prune: 'Whether bins that have faded go',
  expire_after: 'It goes after this long idle',
  max_bins: 'Past this, the smallest bins go',
  baseline_half_life: 'The slower copy, for trending',
  pinned: 'Whether it stays with no bins',
  watch: 'The step in which it is watched',
  grace: 'How long a step stays open for stragglers; learned if none',
  keep_history: 'How long a watch keeps its steps',
  once_per: 'An actor counts once in this time',
  linear: 'The settings of goforget’s rule',
};

/** @param {import('../shell/api.js').Policy} policy */
export function policyFields(policy) {
  return Object.entries(policy).map(([field, value]) =>
    html(
      'div',
      {},
      html('dt', {}, field),
      html('dd', {}, written(value)),
      html('dd', { class: 'note' }, MEANINGS[field]),
    ),
  );
}

/**
 * @param {unknown} value
 * @returns {string}
 */
function written(value) {
  if (value === null || typeof value !== 'object') return String(value ?? 'none');
  const fields = Object.entries(value).map(([field, inner]) => `${field} ${written(inner)}`);
  return fields.join(', ');
}
