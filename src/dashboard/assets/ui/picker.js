// A field for the name of a distribution, with suggestions.

import { findNames } from '../shell/names.js';
import { debounceInput, latestOnly } from '../shell/poll.js';
import { nameField } from './controls.js';
import { fill, html } from './dom.js';

/**
 * @param {object} field
 * @param {string} field.caption
 * @param {string} field.placeholder What it means to leave it empty.
 * @param {string} field.value
 * @param {(name: string) => void} field.onChange
 * @param {AbortSignal} field.signal
 */
export function picker({ caption, placeholder, value, onChange, signal }) {
  const input = nameField(value, { list: 'suggestions', placeholder });
  const suggestions = html('datalist', { id: 'suggestions' });
  const nextSignal = latestOnly(signal);
  const suggest = () =>
    findNames('distributions', input.value, 20, nextSignal()).then(
      ({ names }) => fill(suggestions, ...names.map((name) => html('option', { value: name }))),
      () => fill(suggestions),
    );
  input.addEventListener('focus', suggest);
  debounceInput(input, suggest, signal);
  // Leaving the view blurs the field and fires `change`, so the signal removes the listener first.
  input.addEventListener('change', () => onChange(input.value), { signal });
  const element = html('div', { class: 'picker' }, html('label', {}, caption, input), suggestions);
  return { element, input };
}
