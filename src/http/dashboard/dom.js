// Building elements. A string always becomes a text node, never markup.

import { letters } from './format.js';

/** @typedef {Node | string | false | null | undefined} Child */
/** @typedef {Record<string, string | number>} Attributes */

const TAIL_LETTERS = 10;

/**
 * @template {Element} E
 * @param {E} element
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
function build(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  fill(element, ...children);
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} [attributes]
 * @param {...Child} children
 */
export function html(tag, attributes = {}, ...children) {
  return build(document.createElement(tag), attributes, children);
}

/**
 * @template {keyof SVGElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} [attributes]
 * @param {...Child} children
 */
export function svg(tag, attributes = {}, ...children) {
  return build(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, children);
}

/**
 * Replaces the children, leaving out the absent ones.
 * @param {Element} element
 * @param {...Child} children
 */
export function fill(element, ...children) {
  element.replaceChildren(...children.flatMap((child) => (child ? [child] : [])));
}

/**
 * Like `fill`, but leaves the children alone if they read the same. Then a poll does not undo a
 * selection, or make a screen reader repeat an alert.
 * @param {Element} element
 * @param {...Child} children
 */
export function refill(element, ...children) {
  const fresh = html('div', {}, ...children);
  if (fresh.textContent !== element.textContent) fill(element, ...fresh.childNodes);
}

/**
 * Users' text, isolated so that its direction cannot reorder its neighbours. Long text that does
 * not fit loses its middle, since URLs and paths differ at the end.
 * @param {string} text
 */
export function label(text) {
  const all = letters(text);
  if (all.length <= 2 * TAIL_LETTERS)
    return html('bdi', { class: 'label', title: text }, text || '(empty)');
  const parts = [all.slice(0, -TAIL_LETTERS), all.slice(-TAIL_LETTERS)];
  const spans = parts.map((part) => html('span', {}, part.join('')));
  return html('bdi', { class: 'label long', title: text }, ...spans);
}

/**
 * @param {string} title
 * @param {Child} aside What goes beside the title.
 * @param {...Child} children
 */
export function panel(title, aside, ...children) {
  const head = html('header', {}, html('h2', {}, title), aside);
  return html('section', { class: 'panel', 'aria-label': title }, head, ...children);
}

/**
 * A page's title, which also names the tab.
 * @param {string} title
 * @param {...Child} beside
 */
export function heading(title, ...beside) {
  document.title = `${title} · forgettable`;
  const h1 = html('h1', { tabindex: -1 }, html('bdi', {}, title));
  return html('div', { class: 'heading' }, h1, ...beside);
}
