// Fields, switches and tables that several views have.

import { html, refill } from './dom.js';

/** @typedef {import('./dom.js').Child} Child */

/**
 * A field for a name, which the browser must not correct or complete.
 * @param {string} value
 * @param {import('./dom.js').Attributes} attributes
 */
export function nameField(value, attributes) {
  const verbatim = { autocomplete: 'off', autocapitalize: 'off', spellcheck: 'false', dir: 'auto' };
  return Object.assign(html('input', { ...verbatim, ...attributes }), { value });
}

/**
 * @param {string} text
 * @param {() => void} onClick
 * @param {import('./dom.js').Attributes} [attributes]
 */
export function button(text, onClick, attributes = {}) {
  const element = html('button', { type: 'button', ...attributes }, text);
  element.addEventListener('click', onClick);
  return element;
}

/**
 * A row of buttons, of which some are pressed.
 * @param {string} name
 * @param {(value: string) => void} onSelect
 */
export function toggleGroup(name, onSelect) {
  const element = html('div', { class: 'switch', role: 'group', 'aria-label': name });
  element.addEventListener('click', ({ target }) => {
    if (target instanceof HTMLButtonElement) onSelect(target.value);
  });
  /**
   * @param {[value: string, text: string][]} options
   * @param {string[]} pressed
   */
  function show(options, pressed) {
    const buttons = options.map(([value, text]) => {
      const state = { 'data-key': value, 'aria-pressed': String(pressed.includes(value)) };
      return html('button', { type: 'button', value, ...state }, text);
    });
    refill(element, ...buttons);
  }
  return { element, show };
}

/**
 * A table in which the first cell of each row names it, and the others are figures.
 * @param {string} name
 * @param {Child[]} columns
 * @param {{key: string, cells: Child[], class?: string}[]} rows
 */
export function dataTable(name, columns, rows) {
  const head = columns.map((column) => html('th', { scope: 'col' }, column));
  const body = rows.map(({ key, cells: [first, ...rest], class: classes = '' }) =>
    html(
      'tr',
      { 'data-key': key, class: classes },
      html('th', { scope: 'row' }, first),
      ...rest.map((cell) => html('td', {}, cell)),
    ),
  );
  return html(
    'table',
    { class: 'figures', 'aria-label': name },
    html('thead', {}, html('tr', {}, ...head)),
    html('tbody', {}, ...body),
  );
}

/**
 * One entry of a definition list.
 * @param {Child} term
 * @param {...Child} value
 */
export function definition(term, ...value) {
  return html('div', {}, html('dt', {}, term), html('dd', {}, ...value));
}

/**
 * Terms, each with its value.
 * @param {string} classes
 * @param {Record<string, Child>} values Absent ones are left out.
 */
export function definitionList(classes, values) {
  const pairs = Object.entries(values).map(([term, value]) => value && definition(term, value));
  return html('dl', { class: classes }, ...pairs);
}

/**
 * A `<details>` element whose content is built only while it is open.
 * @param {string} summary
 * @param {() => Child[]} content
 */
export function lazyDetails(summary, content) {
  const body = html('div');
  const element = html('details', {}, html('summary', {}, summary), body);
  const update = () => refill(body, ...(element.open ? content() : []));
  element.addEventListener('toggle', update);
  return { element, update };
}
