// Finding an item by its title or id, since one that is never drawn has no link to it.

import { nullIf } from '../shell/api.js';
import { latestOnly, poll } from '../shell/poll.js';
import { addressWith, currentRoute, replaceQuery } from '../shell/routes.js';
import { nameField } from '../ui/controls.js';
import { foldable, html, label, panel, refill } from '../ui/dom.js';
import { amount } from '../ui/format.js';
import { errorAlert } from '../ui/states.js';
import * as feeds from './api.js';
import { itemLink, titleOf } from './text.js';

const MAX_MATCHES = 10;

/**
 * @param {string} name
 * @param {AbortSignal} signal
 */
export function lookUpPanel(name, signal) {
  const input = nameField(currentRoute().query.get('find') ?? '', { required: '' });
  const caption = html('label', {}, 'Title or id', input);
  const form = html('form', { class: 'look-up' }, caption, html('button', {}, 'Find'));
  const results = html('div', { class: 'matches', role: 'status' });
  const nextSignal = latestOnly(signal);

  /** @param {boolean} mayOpen False for a reader who has come back, and must not be sent on again. */
  function search(mayOpen) {
    const [words, current] = [input.value, nextSignal()];
    async function step() {
      const [exact, found] = await Promise.all([
        // Words that are too long for an id may still be in a title.
        feeds.item(name, words, current).catch(nullIf('invalid_input')),
        feeds.findItems(name, words, MAX_MATCHES + 1, current),
      ]);
      // A title such as 1984 may also be another item's id, and then the reader must choose.
      const namesakes = found.filter((item) => item.id !== words && titleOf(item) === words);
      const matches = exact ? [{ ...exact, clicks: exact.learned.clicks }, ...namesakes] : found;
      const [only] = mayOpen && matches.length === 1 ? matches : [];
      replaceQuery('find', only ? null : words);
      if (only) location.hash = addressWith({ item: only.id });
      else refill(results, ...matchList(matches, words));
    }
    poll({ step, failed: (error) => refill(results, errorAlert(error)), signal: current });
  }

  form.addEventListener('submit', (event) => {
    event.preventDefault();
    search(true);
  });
  if (input.value) search(false);
  return panel('Look up an item', null, form, results);
}

/**
 * @param {feeds.Found[]} matches
 * @param {string} words
 */
function matchList(matches, words) {
  if (matches.length === 0)
    return [
      html('p', { class: 'note' }, 'No item has ', label(words), ' in its id, text or data.'),
    ];
  const row = (/** @type {feeds.Found} */ item) =>
    html(
      'li',
      { 'data-key': item.id },
      html('div', {}, itemLink(item), html('span', { class: 'note' }, foldable(item.id, 24))),
      html('b', {}, `${amount(item.clicks)} click${amount(item.clicks) === '1' ? '' : 's'}`),
    );
  const more = 'More items match. Add a word to narrow the search.';
  return [
    html('ol', { class: 'ranking' }, ...matches.slice(0, MAX_MATCHES).map(row)),
    matches.length > MAX_MATCHES && html('p', { class: 'note' }, more),
  ];
}
