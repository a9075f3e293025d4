// The filters of the list of incidents. Their state is kept in the address.

import { patternOf } from '../shell/names.js';
import { debounceInput } from '../shell/poll.js';
import { currentRoute, pushQuery, replaceQuery } from '../shell/routes.js';
import { nameField, toggleGroup } from '../ui/controls.js';
import { html } from '../ui/dom.js';
import { KINDS } from '../watch/anomaly-text.js';

/** @typedef {{match: string, kinds: string[], since: string, period: string, withRoutine: boolean}} Filters */

const DEFAULT_SINCE = '1h';
/** Each value of `since`, with its button and its words in a sentence. */
const PERIODS = new Map([
  ['0s', ['Now', 'right now']],
  ['1h', ['1h', 'in the last hour']],
  ['6h', ['6h', 'in the last 6 hours']],
  ['1d', ['1d', 'in the last day']],
  ['7d', ['7d', 'in the last 7 days']],
  ['0', ['All', 'on record']],
]);

/** @returns {Filters} */
export function currentFilters() {
  const { query } = currentRoute();
  const [text, since] = [query.get('match') ?? '', query.get('since') || DEFAULT_SINCE];
  return {
    match: patternOf(text),
    kinds: query.get('kind')?.split(',').filter(Boolean) ?? [],
    since,
    period: PERIODS.get(since)?.[1] ?? `since ${since}`,
    withRoutine: query.has('routine'),
  };
}

/**
 * @param {() => void} onChange
 * @param {AbortSignal} signal
 */
export function filterBar(onChange, signal) {
  const pattern = nameField(currentRoute().query.get('match') ?? '', {
    type: 'search',
    'aria-label': 'Filter by name',
    placeholder: 'Part of a name, or link:*',
  });
  const kinds = toggleGroup('Kinds', (kind) => {
    const chosen = new Set(kind ? currentFilters().kinds : []);
    if (!chosen.delete(kind)) chosen.add(kind);
    choose({ kind: [...chosen].join(',') || null });
  });
  const times = toggleGroup('Time', (since) =>
    choose({ since: since === DEFAULT_SINCE ? null : since }),
  );
  const form = html('form', { class: 'filters', role: 'search' }, pattern);
  const routine = html('input', { type: 'checkbox' });
  routine.checked = currentFilters().withRoutine;
  routine.addEventListener('change', () => choose({ routine: routine.checked ? '1' : null }));
  const meaning = { title: 'What a family of names has on most days, and raises no alert' };
  form.append(kinds.element, times.element, html('label', meaning, routine, 'Routine too'));
  /** While this is set, edits replace the history entry, so that one Back undoes them all. */
  let isTyping = false;

  function show() {
    const { kinds: chosen, since } = currentFilters();
    kinds.show([['', 'Any kind'], ...Object.entries(KINDS)], chosen.length > 0 ? chosen : ['']);
    const values = [...new Set([...PERIODS.keys(), since])];
    times.show(
      values.map((value) => [value, PERIODS.get(value)?.[0] ?? 'Other']),
      [since],
    );
  }

  /** @param {Record<string, string | null>} changes */
  function choose(changes) {
    isTyping = false;
    pushQuery(changes);
    show();
    onChange();
  }

  function onTyped() {
    if (isTyping) replaceQuery('match', pattern.value || null);
    else pushQuery({ match: pattern.value || null });
    isTyping = true;
    onChange();
  }

  const cancelDebounce = debounceInput(pattern, onTyped, signal);
  form.addEventListener('submit', (event) => {
    event.preventDefault();
    cancelDebounce();
    onTyped();
    isTyping = false;
  });
  show();
  return form;
}
