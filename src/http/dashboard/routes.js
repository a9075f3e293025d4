// The addresses of views. Names go in a query within the hash, where any character survives.

/**
 * @typedef {object} Page What a view is given.
 * @property {HTMLElement} root
 * @property {URLSearchParams} query
 * @property {AbortSignal} signal Aborted when the view is left.
 */

/**
 * @param {string} view
 * @param {Record<string, string>} [query]
 */
export function address(view, query = {}) {
  const text = new URLSearchParams(query).toString();
  return `#/${view}${text && '?'}${text}`;
}

export function currentRoute() {
  const [view = '', ...query] = location.hash.replace(/^#\/?/, '').split('?');
  return { view, query: new URLSearchParams(query.join('?')) };
}

/**
 * Records a change within a view in its address, without starting the view again.
 * @param {string} key
 * @param {string | null} value Null to leave the key out.
 */
export function remember(key, value) {
  const { view, query } = currentRoute();
  if (value === null) query.delete(key);
  else query.set(key, value);
  history.replaceState(null, '', address(view, Object.fromEntries(query)));
}
