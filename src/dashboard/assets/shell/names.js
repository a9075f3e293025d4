// Finding distributions and catalogs by what someone has typed of their names.

import { get, nullIf } from './api.js';

/** @typedef {import('./api.js').Kind} Kind */

const MAX_NAME_BYTES = 512;
const MAX_PAGE_NAMES = 1000;
const byName = new Intl.Collator('en', { numeric: true }).compare;

/**
 * A pattern must match a whole name, but whoever types a word means a part of one. Spaces round
 * it usually come from pasting, and a name that does have them still matches.
 * @param {string} typed
 */
export function patternOf(typed) {
  const text = typed.trim();
  if (!text || text.includes('*')) return text;
  return new TextEncoder().encode(text).length > MAX_NAME_BYTES - 2 ? text : `*${text}*`;
}

/**
 * The name that was typed, as it stands or without the spaces round it, if there is one.
 * @param {Kind} kind
 * @param {string} typed
 * @param {AbortSignal} signal
 */
export async function exactName(kind, typed, signal) {
  for (const name of new Set([typed, typed.trim()].filter(Boolean))) {
    const lookup = get([kind, name, 'policy'], {}, signal);
    if (await lookup.catch(nullIf('not_found', 'forbidden', 'invalid_input'))) return name;
  }
  return undefined;
}

/**
 * Follows the cursor, past short and empty pages, until there are enough names. Pages are
 * unordered and may miss an exact match, so that is looked up and put first. Names that begin with
 * the text come next.
 * @param {Kind} kind
 * @param {string} typed Empty for any name.
 * @param {number} limit
 * @param {AbortSignal} signal
 */
export async function findNames(kind, typed, limit, signal) {
  const [match, text] = [patternOf(typed), typed.trim()];
  /** @type {Set<string>} */
  const names = new Set();
  let cursor = '';
  do {
    const most = String(Math.min(limit - names.size, MAX_PAGE_NAMES));
    const page = await get([kind], { ...(match && { match }), limit: most, cursor }, signal);
    for (const name of page.names) names.add(name);
    cursor = page.cursor;
  } while (cursor && names.size < limit);
  const listed = [typed, text].find((name) => names.has(name));
  const exact = listed ?? (cursor ? await exactName(kind, typed, signal) : undefined);
  if (exact) names.add(exact);
  /** @param {string} name */
  const rank = (name) => (name === exact ? 0 : name.startsWith(text) ? 1 : 2);
  const sorted = [...names].sort((a, b) => rank(a) - rank(b) || byName(a, b));
  return { names: sorted, hasMore: Boolean(cursor) };
}
