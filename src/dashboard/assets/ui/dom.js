// Building elements. A string always becomes a text node, never markup.

import { bidiIsolated, truncateMiddle } from './format.js';

/** @typedef {Node | string | false | null | undefined} Child */
/** @typedef {Record<string, string | number>} Attributes */

/** The long texts that the reader has unfolded. They stay so when they are drawn again. */
const unfolded = new Set();

/**
 * @template {Element} E
 * @param {E} element
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
function build(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) setAttribute(element, name, value);
  fill(element, ...children);
  return element;
}

/**
 * @param {Element} element
 * @param {string} name
 * @param {string | number} value
 */
function setAttribute(element, name, value) {
  // The Content-Security-Policy forbids a style as an attribute, but not as a property.
  if (name === 'style' && element instanceof HTMLElement) element.style.cssText = String(value);
  else element.setAttribute(name, String(value));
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
 * Like `fill`, but it changes only what differs. So a poll keeps the focus and the selection, and
 * does not make a screen reader repeat an alert. An element with a `data-key` is matched by that,
 * and any other by its position. Old elements are reused, so new children must have no listeners.
 * @param {Element} element
 * @param {...Child} children
 */
export function refill(element, ...children) {
  const focused = document.activeElement;
  patchChildren(element, html('div', {}, ...children));
  // An element that was moved has lost the focus.
  if (focused instanceof HTMLElement && focused !== document.activeElement)
    focused.focus({ preventScroll: true });
}

/** @param {Node} node */
function keyOf(node) {
  return `${node.nodeName} ${node instanceof Element ? (node.getAttribute('data-key') ?? '') : ''}`;
}

/**
 * @param {Element} element
 * @param {Element} template
 */
function patchChildren(element, template) {
  const reusable = Map.groupBy([...element.childNodes], keyOf);
  const children = [...template.childNodes].map((wanted) => {
    const old = reusable.get(keyOf(wanted))?.shift();
    return old ? patch(old, wanted) : wanted;
  });
  for (const unused of [...reusable.values()].flat()) unused.remove();
  let next = element.firstChild;
  for (const child of children) {
    if (child === next) next = child.nextSibling;
    else element.insertBefore(child, next);
  }
}

/**
 * @param {ChildNode} node
 * @param {ChildNode} template
 */
function patch(node, template) {
  if (node.isEqualNode(template)) return node;
  if (!(node instanceof Element && template instanceof Element)) {
    node.nodeValue = template.nodeValue;
    return node;
  }
  for (const name of node.getAttributeNames())
    if (!template.hasAttribute(name)) node.removeAttribute(name);
  for (const { name, value } of template.attributes)
    if (node.getAttribute(name) !== value) setAttribute(node, name, value);
  patchChildren(node, template);
  return node;
}

/**
 * User-supplied text, in full. It is isolated so that right-to-left text cannot reorder its
 * neighbours. Never split a text over several labels: each would get its own direction.
 * @param {string} text
 */
export function label(text) {
  return html('bdi', { class: 'label' }, text || '(empty)');
}

/**
 * Like `label`, but a long text leaves out its middle, and has a button that unfolds it. The end
 * stays because URLs and paths differ there. Buttons cannot nest, so use `label` inside a
 * link or a button.
 * @param {string} text
 * @param {number} [maxLength] How many characters are shown while it is folded.
 */
export function foldable(text, maxLength = 48) {
  // A fold that would hide only a few letters is not worth its button.
  if (truncateMiddle(text, Math.ceil(1.5 * maxLength)) === text) return label(text);
  const short = truncateMiddle(text, maxLength);
  const element = html('span', { class: 'foldable', 'data-text': text, 'data-short': short });
  fill(element, ...foldedParts(text, short));
  return element;
}

/**
 * @param {string} text
 * @param {string} short
 */
function foldedParts(text, short) {
  const isOpen = unfolded.has(text);
  const attributes = {
    type: 'button',
    class: 'fold',
    'aria-expanded': String(isOpen),
    'aria-label': `The whole of ${short}`,
  };
  return [label(isOpen ? text : short), html('button', attributes)];
}

document.addEventListener('click', ({ target }) => {
  const element = target instanceof Element && target.matches('.fold') && target.parentElement;
  if (!element) return;
  const { text = '', short = '' } = element.dataset;
  if (!unfolded.delete(text)) unfolded.add(text);
  refill(element, ...foldedParts(text, short));
});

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
  document.title = `${bidiIsolated(title)} · forgettable`;
  const h1 = html('h1', { tabindex: -1 }, foldable(title, 80));
  return html('div', { class: 'heading' }, h1, ...beside);
}
