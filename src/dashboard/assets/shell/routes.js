// The addresses of views. Names go in a query within the hash, where any character survives.

/**
 * @typedef {object} Page What a view is given.
 * @property {HTMLElement} root
 * @property {URLSearchParams} query
 * @property {AbortSignal} signal Aborted when the view is left.
 */

/**
 * @param {string} view
 * @param {Record<string, string> | URLSearchParams} [query]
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
 * The present address with some parameters changed. Null leaves one out.
 * @param {Record<string, string | null>} changes
 */
export function changed(changes) {
  const { view, query } = currentRoute();
  for (const [key, value] of Object.entries(changes)) {
    if (value === null) query.delete(key);
    else query.set(key, value);
  }
  return address(view, query);
}

/**
 * Records a change within a view in its address, without starting the view again.
 * @param {string} key
 * @param {string | null} value Null to leave the key out.
 */
export function remember(key, value) {
  history.replaceState(null, '', changed({ [key]: value }));
}

/**
 * Like `remember`, but the back button undoes it, by starting the view at its former address.
 * @param {Record<string, string | null>} changes
 */
export function advance(changes) {
  const next = changed(changes);
  if (next !== changed({})) history.pushState(null, '', next);
}
