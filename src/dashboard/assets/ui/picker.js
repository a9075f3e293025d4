// A field for the name of a distribution, with suggestions.

import { list } from '../shell/api.js';
import { latestOnly, whenTyped } from '../shell/poll.js';
import { nameField } from './controls.js';
import { fill, html } from './dom.js';

/**
 * @param {object} field
 * @param {string} field.caption
 * @param {string} field.placeholder What it means to leave it empty.
 * @param {string} field.value
 * @param {(name: string) => void} field.chosen
 * @param {AbortSignal} field.signal
 */
export function picker({ caption, placeholder, value, chosen, signal }) {
  const input = nameField(value, { list: 'suggestions', placeholder });
  const suggestions = html('datalist', { id: 'suggestions' });
  const nextSignal = latestOnly(signal);
  const suggest = () =>
    list('distributions', { prefix: input.value, enough: 20 }, nextSignal()).then(
      ({ names }) => fill(suggestions, ...names.map((name) => html('option', { value: name }))),
      () => fill(suggestions),
    );
  input.addEventListener('focus', suggest);
  whenTyped(input, suggest, signal);
  // Leaving the view blurs the field, which counts as a change.
  input.addEventListener('change', () => chosen(input.value), { signal });
  const element = html('div', { class: 'picker' }, html('label', {}, caption, input), suggestions);
  return { element, input };
}
