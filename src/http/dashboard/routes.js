// The addresses of views. Names go in a query within the hash, where any character survives.

/**
 * @typedef {object} Page What a view is given.
 * @property {HTMLElement} root
 * @property {URLSearchParams} query
 * @property {AbortSignal} signal Aborted when the view is left.
 */

/**
 * @param {'' | 'distribution' | 'feeds' | 'feed'} view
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
 * @param {Parameters<typeof address>} route
 */
export function remember(...route) {
  history.replaceState(null, '', address(...route));
}
