// The fields of a preview: whom it is for, and by which rules. The address holds their values.

import { hasCode } from '../shell/api.js';
import { currentRoute, pushQuery } from '../shell/routes.js';
import { nameField } from '../ui/controls.js';
import { html, label, refill } from '../ui/dom.js';
import { truncateMiddle } from '../ui/format.js';
import { picker } from '../ui/picker.js';
import { sentence } from '../ui/states.js';
import { policyText } from './catalog.js';
import { attributePairs, commaList } from './text.js';

/** @typedef {import('./api.js').Choices} Choices */
/** @typedef {import('../ui/dom.js').Child} Child */

/** Each parameter of the feed, with its caption and a hint. */
const AUDIENCE = {
  viewer: ['Viewer', 'An id that your site sends with feedback.'],
  segment: ['Segment', 'An audience, such as a region.'],
};
const RULES = {
  filter: ['Filter', 'Such as name:value, name!:value or name<:10, with commas between.'],
  max_per: ['Caps', 'The most that share a value, such as category:3.'],
  pin: ['Pins', 'An id and its slot, such as v9:1. Preview only.'],
  order: ['Order', 'Top leaves nothing to chance.'],
  focus: ['Focus', '0 is uniform. More favours the heaviest.'],
  explore: ['Explore', 'The share for items with few clicks.'],
  repeat: ['Repeat', 'Whether what they have clicked may come again.'],
};
/** @type {Record<string, string[]>} */
const MENUS = { order: ['draw', 'top'], repeat: ['true', 'false'] };
const PARAMETERS = [...Object.keys(AUDIENCE), 'distribution', ...Object.keys(RULES)];
/** The service's defaults, which apply where the policy sets nothing. */
const LEARNED_DEFAULTS = { focus: '4', explore: '0.08' };
const OTHER_DEFAULTS = { focus: '1', explore: '0' };
const MAX_NAMES = 12;
const MAX_SUGGESTIONS = 100;

/** @returns {Choices} */
export function currentChoices() {
  const { query } = currentRoute();
  return Object.fromEntries(PARAMETERS.map((name) => [name, query.get(name) ?? '']));
}

/**
 * The parameter that the server has refused, which is the first that its message names.
 * @param {unknown} error
 */
function invalidParameter(error) {
  if (!(error instanceof Error && hasCode(error, 'invalid_input'))) return undefined;
  const unquoted = error.message.replace(/"(?:[^"\\]|\\.)*"/g, '');
  return new RegExp(`\\b(?:${PARAMETERS.join('|')})`).exec(unquoted)?.[0];
}

/** @param {string} name */
function inputFor(name) {
  const menu = MENUS[name];
  if (menu) {
    const option = (/** @type {string} */ value) => html('option', { value }, value || 'default');
    return html('select', {}, ...['', ...menu].map(option));
  }
  return nameField('', name in OTHER_DEFAULTS ? { inputmode: 'decimal' } : {});
}

class Field {
  hint = html('div', { class: 'hint note' });
  error = html('p', { class: 'refusal', role: 'alert' });

  /**
   * @param {string} name
   * @param {HTMLInputElement | HTMLSelectElement} input
   * @param {HTMLElement} labelled The input with its caption.
   * @param {string} defaultHint
   */
  constructor(name, input, labelled, defaultHint) {
    this.input = input;
    this.defaultHint = defaultHint;
    [this.error.id, this.hint.id] = [`${name}-error`, `${name}-hint`];
    input.setAttribute('aria-describedby', `${name}-error ${name}-hint`);
    refill(this.hint, defaultHint);
    this.element = html('div', { class: `field for-${name}` }, labelled, this.error, this.hint);
  }
}

export class Controls {
  /** @type {Map<string, Field>} */
  #fields = new Map();
  #suggestions = html('datalist', { id: 'filters' });
  #attributes = html('p', { class: 'attributes note' });
  #rules;
  #onChange;

  /**
   * @param {() => void} onChange Called once the address has the new value.
   * @param {AbortSignal} signal
   */
  constructor(onChange, signal) {
    this.#onChange = onChange;
    const fieldsOf = (/** @type {Record<string, string[]>} */ table) =>
      Object.entries(table).map(([name, [caption, hint = '']]) => {
        const input = inputFor(name);
        input.id = `${name}-field`;
        // Leaving the view fires `change` on blur, so the signal removes the listener first.
        input.addEventListener('change', () => this.#choose(name, input.value), { signal });
        const labelled = html('div', {}, html('label', { for: input.id }, caption), input);
        return this.#add(name, new Field(name, input, labelled, hint));
      });
    const { element, input } = picker({
      caption: 'Weights from',
      placeholder: '',
      value: '',
      onChange: (choice) => this.#choose('distribution', choice),
      signal,
    });
    const hint = 'A distribution whose bins are categories.';
    const source = this.#add('distribution', new Field('distribution', input, element, hint));
    const audience = html('div', { class: 'fields' }, ...fieldsOf(AUDIENCE), source);
    const rules = html('div', { class: 'fields rules' }, ...fieldsOf(RULES));
    const summary = html('summary', {}, 'Rules and ranking');
    const scope = html('p', { class: 'note' }, 'These change this preview, and no viewer’s feed.');
    this.#rules = html('details', {}, summary, scope, rules, this.#attributes);
    this.element = html(
      'section',
      { class: 'panel controls', 'aria-label': 'Preview' },
      audience,
      this.#rules,
      this.#suggestions,
    );

    const choices = currentChoices();
    for (const name of PARAMETERS) this.#set(name, choices[name] ?? '');
    // On a phone the fields would fill the screen, so they are all folded, and the feed is in view.
    if (matchMedia('(width < 40rem)').matches) {
      summary.after(audience);
      refill(summary, 'Viewer, weights and rules');
    } else this.#rules.open = Object.keys(RULES).some((name) => choices[name]);
    this.#field('filter').input.setAttribute('list', this.#suggestions.id);
    this.#field('viewer').input.setAttribute('placeholder', 'a stranger');
    this.#field('segment').input.setAttribute('placeholder', 'none');
  }

  /**
   * @param {string} name
   * @param {Field} field
   */
  #add(name, field) {
    this.#fields.set(name, field);
    field.hint.addEventListener('click', ({ target }) => {
      const chip = target instanceof Element && target.closest('button');
      if (chip) this.#choose(name, chip.value === field.input.value ? '' : chip.value);
    });
    return field.element;
  }

  /** @param {string} name */
  #field(name) {
    return /** @type {Field} */ (this.#fields.get(name));
  }

  /**
   * @param {string} name
   * @param {string} value
   */
  #choose(name, value) {
    this.#set(name, value);
    pushQuery({ [name]: value || null });
    this.#onChange();
  }

  /**
   * @param {string} name
   * @param {string} value
   */
  #set(name, value) {
    this.#field(name).input.value = value;
  }

  /**
   * Puts buttons for some viewers or segments in the place of that field's hint.
   * @param {'viewer' | 'segment'} name
   * @param {string[]} values
   */
  showSuggestions(name, values) {
    const { hint, input, defaultHint } = this.#field(name);
    const selected = currentChoices()[name];
    const chip = (/** @type {string} */ value) => {
      const state = { value, 'data-key': value, 'aria-pressed': String(value === selected) };
      return html('button', { type: 'button', ...state }, label(truncateMiddle(value, 40)));
    };
    if (input.disabled) refill(hint, 'A segment cannot go with a distribution’s weights.');
    else refill(hint, ...(values.length > 0 ? values.map(chip) : [defaultHint]));
  }

  /**
   * Shows each field's default as its placeholder.
   * @param {import('./api.js').Policy} policy
   * @param {boolean} isLearned Whether the catalog has had feedback.
   */
  showDefaults(policy, isLearned) {
    const { distribution, order } = currentChoices();
    /** @type {Record<string, string>} */
    const defaults = isLearned && !distribution ? LEARNED_DEFAULTS : OTHER_DEFAULTS;
    /** @type {(name: string, text: string) => void} */
    const suggest = (name, text) => this.#field(name).input.setAttribute('placeholder', text);
    for (const name of Object.keys(RULES).filter((rule) => !MENUS[rule]))
      suggest(name, policyText(policy, name) || (defaults[name] ?? 'none'));
    if ((order || policy.order) === 'top') suggest('explore', '0');
    suggest('distribution', isLearned ? 'what it has learned' : 'scores alone');
    const { hint, defaultHint } = this.#field('distribution');
    refill(
      hint,
      isLearned && distribution ? 'Empty this for the feed that it has learned.' : defaultHint,
    );
    this.#field('segment').input.disabled = Boolean(distribution);
  }

  /**
   * Suggests filters from the attributes of a page's items.
   * @param {import('./api.js').Item[]} items
   */
  suggestFrom(items) {
    const pairs = items.flatMap(attributePairs);
    if (pairs.length === 0) return;
    const names = [...new Set(pairs.map(([name]) => name))].slice(0, MAX_NAMES);
    refill(this.#attributes, 'The items on this page have ', ...commaList(names), '.');
    const terms = pairs.map((pair) => pair.join(':')).filter((term) => !term.includes(','));
    const options = [...new Set(terms)].slice(0, MAX_SUGGESTIONS).sort();
    refill(this.#suggestions, ...options.map((value) => html('option', { value })));
  }

  /**
   * Shows the server's message beside the field that it is about. Returns whether a field was found.
   * @param {unknown} error Null to clear the messages.
   */
  showError(error) {
    const wrong = invalidParameter(error);
    for (const [name, field] of this.#fields) {
      field.input.setAttribute('aria-invalid', String(name === wrong));
      refill(field.error, name === wrong && error instanceof Error && sentence(error.message));
    }
    this.#rules.open ||= Boolean(wrong && this.#rules.contains(this.#field(wrong).element));
    return Boolean(wrong);
  }
}
