// The service's routes for catalogs, feeds and viewers. None of these calls stores anything.

import { get, nullIf } from '../shell/api.js';

/** @typedef {{category: string | null, items: number, score: number}} Category */
/** @typedef {{items: number, categories: Category[]}} Catalog */
/** @typedef {Record<string, any>} Policy */
/**
 * @typedef {object} Item
 * @property {string} id
 * @property {number} score
 * @property {string} [category]
 * @property {string[]} [categories]
 * @property {Record<string, unknown>} [attributes]
 * @property {string} [published]
 * @property {string} [expires]
 * @property {string} [text]
 * @property {unknown} [data]
 */
/** @typedef {'score' | 'popularity' | 'segment' | 'related'} Source */
/** @typedef {{chosen: string, weight: number, sources: Record<Source, number>, taste: number, age: number, reason: string}} Why */
/** @typedef {Item & {why: Why}} Drawn */
/** @typedef {Item & {clicks: number}} Found */
/** @typedef {{code: string, message: string}} Warning */
/** @typedef {{items: Drawn[], remaining: number, warnings?: Warning[]}} Feed */
/** @typedef {{id: string, slot: number}} Pin */
/** @typedef {{variant: string, pages: number, shown: number, clicked: number, click_rate: number, margin: number}} Variant */
/** @typedef {{variants: Variant[], items_shown: number}} Stats */
/** @typedef {{id: string, count: number, blocked: boolean}} Related */
/** @typedef {{clicks: number, shown: number, share: number, related: Related[], related_total: number}} Learned */
/** @typedef {Item & {blocked: boolean, learned: Learned}} Report */
/**
 * @typedef {object} Profile What is held on a viewer for one catalog. Each list has its oldest first.
 * @property {{item: string, at: string}[]} clicked
 * @property {{item: string, at: string}[]} served
 * @property {string[]} disliked
 * @property {{attribute: string, value: string}[]} muted
 * @property {{category: string, clicks: number, dislikes: number}[]} taste
 */
/** @typedef {Record<string, string>} Choices A feed's parameters as they were typed. */

export const PAGE_SIZE = 24;
/** These take several terms, which are typed with commas between them, or as JSON. */
const LISTS = ['filter', 'max_per', 'pin'];
/** A request cannot remove a cap of the policy, so it overrides it with this maximum. */
const NO_CAP = 10_000;

/**
 * @param {string} name
 * @param {AbortSignal} signal
 * @returns {Promise<Catalog>}
 */
export function catalog(name, signal) {
  return get(['catalogs', name], {}, signal);
}

/**
 * @param {string} name
 * @param {AbortSignal} signal
 * @returns {Promise<Policy>}
 */
export function policy(name, signal) {
  return get(['catalogs', name, 'policy'], {}, signal);
}

/**
 * In the order of their slots.
 * @param {Policy} rules
 */
export function pinsOf(rules) {
  return /** @type {Pin[]} */ (rules.pin ?? []).toSorted((a, b) => a.slot - b.slot);
}

/**
 * @param {string} name
 * @param {string} since
 * @param {AbortSignal} signal
 * @returns {Promise<Stats>}
 */
export function stats(name, since, signal) {
  return get(['catalogs', name, 'stats'], { since }, signal);
}

/**
 * The most clicked first, whatever the policy's rules.
 * @param {string} name
 * @param {string} search Empty for all the items.
 * @param {number} limit
 * @param {AbortSignal} signal
 * @returns {Promise<Found[]>}
 */
export async function findItems(name, search, limit, signal) {
  const query = { limit: String(limit), ...(search && { search }) };
  return (await get(['catalogs', name, 'items'], query, signal)).items;
}

/**
 * Whether a preview may have what its viewer has clicked.
 * @param {Choices} choices
 * @param {Policy} rules
 */
export function repeats({ repeat }, rules) {
  return repeat ? repeat === 'true' : Boolean(rules.repeat);
}

/**
 * @param {string} parameter
 * @param {string} text
 */
function termsOf(parameter, text) {
  if (!LISTS.includes(parameter)) return [text];
  return (/^\s*[[{]/.test(text) ? [text] : text.split(',')).map((term) => term.trim());
}

/**
 * A page with its explanations, which is not recorded as served or shown.
 * @param {string} name
 * @param {Choices} choices Those that are empty are left to the catalog's policy.
 * @param {AbortSignal} signal
 * @returns {Promise<Feed>}
 */
export function preview(name, choices, signal) {
  // A seeded draw uses expected counts, so it stores no decay and its weights are those shown.
  const seed = String(Math.floor(Math.random() * 2 ** 52));
  const byCategory = choices.distribution && { seed, max_age: '0', segment: '' };
  const all = { k: String(PAGE_SIZE), ...choices, ...byCategory, record: 'false', explain: 'true' };
  const query = Object.entries(all).flatMap(([parameter, text]) =>
    termsOf(parameter, text).flatMap((term) => (term ? [[parameter, term]] : [])),
  );
  return get(['catalogs', name, 'feed'], query, signal);
}

/**
 * The items with the highest weights for an unknown viewer, whatever the policy's rules.
 * @param {string} name
 * @param {Policy} rules
 * @param {string} segment Empty for everyone.
 * @param {AbortSignal} signal
 */
export async function topItems(name, rules, segment, signal) {
  /** @type {(rule: string, value: unknown) => string} */
  const lift = (rule, value) => {
    const lifted = Object.keys(rules[rule] ?? {}).map((attribute) => [attribute, value]);
    return lifted.length > 0 ? JSON.stringify(Object.fromEntries(lifted)) : '';
  };
  const anyItem = { pin: '[]', max_per: lift('max_per', NO_CAP), filter: lift('filter', null) };
  const anyAge = { newer_than: 'none', age_half_life: 'never' };
  return (await preview(name, { order: 'top', ...anyItem, ...anyAge, segment }, signal)).items;
}

/**
 * The pins of the policy that even a stranger's page skips. The service skips them without a word.
 * @param {string} name
 * @param {Policy} rules
 * @param {AbortSignal} signal
 */
export async function deadPins(name, rules, signal) {
  const pins = pinsOf(rules);
  if (pins.length === 0) return [];
  // With their slots closed up, a short page holds them all.
  const pin = pins.map(({ id }, index) => ({ id, slot: index + 1 }));
  const options = { k: pins.length, pin, order: 'top', fields: 'id', record: false };
  /** @type {{items: {id: string}[]}} */
  const { items } = await get(['catalogs', name, 'feed'], {}, signal, options);
  return pins.filter(({ id }) => !items.some((drawn) => drawn.id === id));
}

/**
 * Whether an item was weighed by what its catalog has learned. If not, its score is its only source.
 * @param {Drawn} item
 */
export function isLearned({ score, why: { sources } }) {
  return sources.popularity > 0 || sources.score !== score;
}

/**
 * Null if the catalog does not hold it.
 * @param {string} name
 * @param {string} id
 * @param {AbortSignal} signal
 * @returns {Promise<Report | null>}
 */
export function item(name, id, signal) {
  return get(['catalogs', name, 'items', id], {}, signal).catch(nullIf('not_found'));
}

/**
 * Null if nothing is held on the viewer for this catalog.
 * @param {string} name
 * @param {string} viewer
 * @param {AbortSignal} signal
 * @returns {Promise<Profile | null>}
 */
export async function profile(name, viewer, signal) {
  /** @type {{catalogs: (Profile & {catalog: string})[]} | null} */
  const record = await get(['viewers', viewer], {}, signal).catch(nullIf('not_found'));
  return record?.catalogs.find((part) => part.catalog === name) ?? null;
}

/**
 * The service lists neither viewers nor segments. So a site that wants some offered for preview
 * counts them in a distribution of its own, and these are the largest bins of that.
 * @param {string} name
 * @param {'viewers' | 'segments'} kind
 * @param {AbortSignal} signal
 * @returns {Promise<string[]>}
 */
export async function suggestions(name, kind, signal) {
  const query = { name: `${name}:${kind}`, top: '8', decay: 'expected' };
  // A catalog's name can be so long that no distribution may have this one, and a token's
  // `match` may leave it out.
  const answer = await get(['snapshot'], query, signal).catch(nullIf('invalid_input', 'forbidden'));
  return (answer?.distributions[0].bins ?? [])
    .map((/** @type {{bin: string}} */ { bin }) => bin)
    .sort();
}
