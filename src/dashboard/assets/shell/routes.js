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

/**
 * Alerts link to this address, so it must stay as it is.
 * @param {string} id
 */
export function incidentAddress(id) {
  return address(`incidents/${encodeURIComponent(id)}`);
}

/**
 * The id in the view of an incident. None if it is another view, or is badly escaped.
 * @param {string} view
 */
export function incidentIn(view) {
  try {
    return decodeURIComponent(/^incidents\/(.+)/.exec(view)?.[1] ?? '');
  } catch {
    return '';
  }
}

export function currentRoute() {
  const [view = '', ...query] = location.hash.replace(/^#\/?/, '').split('?');
  return { view, query: new URLSearchParams(query.join('?')) };
}

/**
 * The present address with some parameters changed. Null removes one.
 * @param {Record<string, string | null>} changes
 */
export function addressWith(changes) {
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
 * @param {string | null} value Null to remove the key.
 */
export function replaceQuery(key, value) {
  history.replaceState(history.state, '', addressWith({ [key]: value }));
}

/**
 * Like `replaceQuery`, but adds a history entry, so that the back button undoes the change.
 * @param {Record<string, string | null>} changes
 */
export function pushQuery(changes) {
  const next = addressWith(changes);
  if (next !== addressWith({})) history.pushState(history.state, '', next);
}

/**
 * How many rows of a list to show. The address holds that, so that going back finds them again.
 * @param {URLSearchParams} query
 * @param {number} least
 * @param {number} most
 */
export function rowsIn(query, least, most) {
  return Math.min(Math.max(least, Math.floor(Number(query.get('rows')) || 0)), most);
}
