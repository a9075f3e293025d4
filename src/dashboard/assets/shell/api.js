// The service's HTTP interface. Only `send` changes anything.

import { connection } from './connection.js';
import { setClock } from './time.js';

/** @typedef {{bin: string, count: number, p: number}} Bin */
/** @typedef {{name: string, as_of: string, z: number, bin_count: number, bins: Bin[]}} Distribution */
/** @typedef {Bin & {baseline_p: number, lift: number, surprise: number}} Departure */
/** @typedef {{divergence: number, capped: boolean, too_young: boolean, rate?: number, baseline_rate?: number, bins: Departure[]}} Comparison */
/** @typedef {'distributions' | 'catalogs'} Kind */
/**
 * @typedef {object} Policy
 * @property {string} half_life
 * @property {string} decay
 * @property {boolean} prune
 * @property {string | null} expire_after
 * @property {number} max_bins
 * @property {string | null} baseline_half_life
 * @property {string | null} watch
 * @property {string | null} grace
 * @property {string} keep_history
 */

const TOKEN_KEY = `forgettable-token:${location.pathname}`;
const TIMEOUT_MS = 30_000;
/** Proxies commonly refuse a request line over 8 KB. */
export const MAX_QUERY_LENGTH = 5000;

/** A request that failed, with the service's error code or one of our own. */
export class ApiError extends Error {
  /**
   * @param {string} code
   * @param {string} message
   */
  constructor(code, message) {
    super(message);
    this.code = code;
  }
}

/**
 * @param {unknown} error
 * @param {string} code
 */
export function hasCode(error, code) {
  return error instanceof ApiError && error.code === code;
}

/** The codes of a request that needs a token, or one with more rights. */
export const DENIED = ['unauthorized', 'forbidden'];

/**
 * Returns a `catch` handler that turns errors with these codes into null, and rethrows others.
 * @param {...string} codes
 * @returns {(error: unknown) => null}
 */
export function nullIf(...codes) {
  return (error) => {
    if (codes.some((code) => hasCode(error, code))) return null;
    throw error;
  };
}

/** Holds the token in session storage, or in memory if the browser blocks storage. */
export const session = new (class extends EventTarget {
  #token = '';

  get token() {
    try {
      return sessionStorage.getItem(TOKEN_KEY) ?? this.#token;
    } catch {
      return this.#token;
    }
  }

  set token(token) {
    this.#token = token;
    try {
      sessionStorage.setItem(TOKEN_KEY, token);
    } catch {
      // Storage is blocked, so the token is kept in memory only.
    }
    this.dispatchEvent(new Event('change'));
  }
})();

/**
 * Browsers and proxies rewrite some names in a path, so those go in the query.
 * @param {string[]} path A kind and a name, such as `catalogs` and `videos`, and perhaps another pair.
 * @param {Record<string, string> | string[][]} query
 */
function urlOf(path, query) {
  const parameters = new URLSearchParams(query);
  const parts = path.map((part, index) => {
    if (index % 2 === 0 || !/^\.{0,2}$|[/\\]/.test(part)) return part;
    parameters.set(
      ['viewers', 'items', 'incidents', 'silences'].includes(path[index - 1] ?? '') ? 'id' : 'name',
      part,
    );
    return '-';
  });
  return `v1/${parts.map(encodeURIComponent).join('/')}?${parameters}`;
}

/**
 * An item's data may hold a 64-bit id, which a JavaScript number would round, so it stays text.
 * @param {string} _key
 * @param {unknown} value
 * @param {{source?: string}} [context]
 */
function keepDigits(_key, value, { source = '' } = {}) {
  return /^-?\d{16,}$/.test(source) ? source : value;
}

/**
 * Returns the JSON of a route under `/v1/`, or throws an `ApiError`.
 * @param {string[]} path
 * @param {Record<string, string> | string[][]} query
 * @param {AbortSignal} signal
 * @param {unknown} [body] Makes it a POST, for a read whose options do not fit in a query.
 * @returns {Promise<any>}
 */
export function get(path, query, signal, body) {
  return request(urlOf(path, query), signal, body === undefined ? 'GET' : 'POST', body);
}

/**
 * Makes a change. Leaving the view does not cancel it, since it may have arrived already.
 * @param {'POST' | 'PUT' | 'DELETE'} method
 * @param {string[]} path
 * @param {unknown} [body]
 */
export function send(method, path, body) {
  return request(urlOf(path, {}), new AbortController().signal, method, body);
}

/**
 * @param {AbortSignal} signal
 * @returns {Promise<boolean>}
 */
export async function mayWrite(signal) {
  return (await request('dashboard/rights', signal)).write;
}

/**
 * Like `get`, for any URL of the server.
 * @param {string} url
 * @param {AbortSignal} signal
 * @param {string} [method]
 * @param {unknown} [body]
 * @returns {Promise<any>}
 */
export async function request(url, signal, method = 'GET', body = undefined) {
  const response = await fetch(url, {
    method,
    body: body === undefined ? null : JSON.stringify(body),
    headers: session.token ? { authorization: `Bearer ${session.token}` } : {},
    signal: AbortSignal.any([signal, AbortSignal.timeout(TIMEOUT_MS)]),
    cache: 'no-store',
  }).catch(() => undefined);
  if (response?.ok) setClock(response.headers.get('date'));
  const reviver = url.startsWith('v1/catalogs/') ? keepDigits : undefined;
  const answer = await response
    ?.text()
    .then((text) => JSON.parse(text, reviver))
    .catch(() => undefined);
  signal.throwIfAborted();
  if (answer && (response?.ok || answer.error?.code)) connection.noteResponse();
  if (response?.ok && answer) return answer;
  // A server that lets anyone read may still guard its viewers. The rest of the page then works.
  const isOnViewer = /^v1\/viewers\/|[?&]viewer=/.test(url);
  if (response?.status === 401 && !isOnViewer) session.dispatchEvent(new Event('refused'));
  if (answer?.error?.code) throw new ApiError(answer.error.code, answer.error.message);
  const cause = response
    ? `status ${response.status}, but no answer of the service's`
    : 'no answer';
  throw new ApiError('unreachable', `the request got ${cause}`);
}

/**
 * @param {string} name
 * @param {number} top
 * @param {AbortSignal} signal
 * @returns {Promise<Distribution>}
 */
export function read(name, top, signal) {
  return get(['distributions', name], { top: String(top), decay: 'expected' }, signal);
}

/**
 * The top bins of several distributions. Names that do not fit in one request are left out.
 * @param {string[]} names
 * @param {AbortSignal} signal
 * @returns {Promise<Distribution[]>}
 */
export async function snapshot(names, signal) {
  if (names.length === 0) return [];
  const options = Object.entries({ top: '4', decay: 'expected', max_age: '2s' });
  const query = [...options, ...names.map((name) => ['name', name])];
  while (String(new URLSearchParams(query)).length > MAX_QUERY_LENGTH) query.pop();
  return (await get(['snapshot'], query, signal)).distributions;
}

/**
 * Some bins by name. A distribution that does not exist is empty.
 * @param {string} name
 * @param {string[]} bins
 * @param {AbortSignal} signal
 * @returns {Promise<Distribution>}
 */
export async function readBins(name, bins, signal) {
  const options = Object.entries({ name, top: '0', decay: 'expected' });
  const query = [...options, ...bins.map((bin) => ['bin', bin])];
  return (await get(['snapshot'], query, signal)).distributions[0];
}

/**
 * @param {string} name
 * @param {AbortSignal} signal
 * @returns {Promise<Policy>}
 */
export function policy(name, signal) {
  return get(['distributions', name, 'policy'], {}, signal);
}

/**
 * @param {string} name
 * @param {string} to Another distribution, or empty for its own baseline.
 * @param {number} each How many risers, and how many fallers.
 * @param {AbortSignal} signal
 * @returns {Promise<Comparison>}
 */
export function compare(name, to, each, signal) {
  const query = { top: String(each), bottom: String(each), ...(to && { to }) };
  return get(['distributions', name, to ? 'compare' : 'trending'], query, signal);
}
