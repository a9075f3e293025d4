// Finding a distribution or a catalog by a part of its name, or a pattern.

import { barSegment } from '../charts/bars.js';
import * as api from '../shell/api.js';
import { exactName, findNames } from '../shell/names.js';
import { debounceInput, latestOnly, poll } from '../shell/poll.js';
import { address, replaceQuery, rowsIn } from '../shell/routes.js';
import { tour } from '../shell/tour.js';
import { command } from '../ui/command.js';
import { button, nameField } from '../ui/controls.js';
import { fill, heading, html, label, refill } from '../ui/dom.js';
import { amount, percent, plural, truncateMiddle } from '../ui/format.js';
import { empty, errorAlert, loading } from '../ui/states.js';
import { kindTag } from '../watch/anomaly-text.js';
import { watchesOf } from '../watch/api.js';

const PAGE_NAMES = 60;
/** A preview can read a whole distribution, so only the first few get one. */
const PREVIEWS = 24;
const MAX_NAMES = 1200;
const POLL_INTERVAL_MS = 3000;
/** A search may scan all of Redis's keys, so it rests this many times as long as it took. */
const REST_FACTOR = 30;

const KINDS = {
  distributions: {
    title: 'Distributions',
    view: 'distribution',
    advice: 'Count an event and it shows here.',
    command: () => command('incr', ['country', 'US']),
  },
  catalogs: {
    title: 'Feeds',
    view: 'feed',
    advice: 'A feed is drawn from a catalog. Load one from a file that has a column of ids.',
    command: () => command('catalog load', ['videos', 'videos.csv'], { 'id-column': 'id' }),
  },
};

/**
 * @param {import('../shell/routes.js').Page} page
 * @param {api.Kind} kind
 */
export function showSearch({ root, query, signal }, kind) {
  const { title, view } = KINDS[kind];
  const input = nameField(query.get('q') ?? '', {
    id: 'search',
    type: 'search',
    'aria-label': `Search ${kind}`,
    'aria-keyshortcuts': '/',
    placeholder: 'Part of a name, or user:*',
  });
  const hint = html('kbd', { 'aria-hidden': 'true' }, '/');
  const form = html('form', { class: 'search', role: 'search' }, input, hint);
  const status = html('span', { class: 'note', role: 'status' });
  const [notices, results] = [html('div'), html('div', {}, loading())];
  const more = button('Show more', showMore, { hidden: '' });
  fill(root, heading(title, status), notices, form, results, more);

  const nextSignal = latestOnly(signal);
  let limit = rowsIn(query, PAGE_NAMES, MAX_NAMES);
  /** @type {{typed: string, names: string[], hasMore: boolean}} */
  let found = { typed: '', names: [], hasMore: false };
  /** @type {Awaited<ReturnType<typeof describe>>} */
  let details = { previews: new Map(), watches: new Map() };

  function show() {
    const { typed, names, hasMore } = found;
    const cards = names.map((name) => {
      const parts = [tags(details.watches.get(name)), ...preview(details.previews.get(name))];
      const link = html('a', { href: address(view, { name }) }, label(name), ...parts);
      return html('li', { 'data-key': name }, link);
    });
    refill(status, `${amount(names.length)}${hasMore ? ' so far' : ' found'}`);
    refill(notices, tour(names));
    refill(
      results,
      cards.length > 0 ? html('ul', { class: 'names' }, ...cards) : noResults(kind, typed.trim()),
    );
    more.hidden = !hasMore || limit >= MAX_NAMES;
  }

  function showMore() {
    limit += PAGE_NAMES;
    replaceQuery('rows', String(limit));
    search({ focuses: found.names.length });
  }

  /** @param {{focuses?: number, opensFirst?: boolean}} how Which card gets the focus, or whether the first is opened. */
  function search({ focuses, opensFirst = false }) {
    const [typed, current] = [input.value, nextSignal()];
    /** @param {string} name */
    const open = (name) => void (location.hash = address(view, { name }));
    let tookMs = 0;

    async function step() {
      // An exact match is opened without waiting for a scan.
      const exact = opensFirst && (await exactName(kind, typed, current));
      if (exact) return open(exact);
      const started = performance.now();
      const { names, hasMore } = await findNames(kind, typed, limit, current);
      tookMs = performance.now() - started;
      if (opensFirst && names[0]) return open(names[0]);
      // The cards that are shown keep their places, and new ones follow.
      const fresh = new Set(names);
      const kept = typed === found.typed ? found.names.filter((name) => fresh.has(name)) : [];
      found = { typed, names: [...new Set([...kept, ...names])], hasMore };
      show();
      if (focuses !== undefined) results.querySelectorAll('a')[focuses]?.focus();
      [focuses, opensFirst] = [undefined, false];
      if (kind !== 'distributions' || names.length === 0) return;
      details = await describe(found.names, current);
      show();
    }
    /** @param {unknown} error */
    function failed(error) {
      more.hidden = true;
      fill(status);
      refill(results, errorAlert(error));
    }
    const intervalMs = () => Math.max(POLL_INTERVAL_MS, REST_FACTOR * tookMs);
    poll({ step, failed, intervalMs, signal: current });
  }

  /** @param {boolean} opensFirst */
  function searchAfresh(opensFirst) {
    limit = PAGE_NAMES;
    replaceQuery('q', input.value || null);
    replaceQuery('rows', null);
    search({ opensFirst });
  }

  const cancelDebounce = debounceInput(input, () => searchAfresh(false), signal);
  form.addEventListener('submit', (event) => {
    event.preventDefault();
    cancelDebounce();
    searchAfresh(true);
  });
  search({});
}

/**
 * What the cards say of their distributions. The names are of use without it, so a refusal is not
 * worth an alert.
 * @param {string[]} names
 * @param {AbortSignal} signal
 */
async function describe(names, signal) {
  const unlessRefused = api.nullIf('too_large', 'newer_format', 'foreign_value');
  const snapshots = await api.snapshot(names.slice(0, PREVIEWS), signal).catch(unlessRefused);
  /** @type {Map<string, import('../watch/api.js').WatchState>} */
  const watches = new Map();
  for (let first = 0; first < names.length; first += PAGE_NAMES) {
    const some = names.slice(first, first + PAGE_NAMES);
    const status = await watchesOf(some, signal).catch(unlessRefused);
    for (const watch of status?.named ?? []) watches.set(watch.distribution, watch);
  }
  return { previews: new Map(snapshots?.map((one) => [one.name, one])), watches };
}

/**
 * @param {api.Kind} kind
 * @param {string} text
 */
function noResults(kind, text) {
  if (text) return empty('No name matches that', 'Try fewer letters. Capitals matter.');
  const demo = ' For a tour on synthetic data, start the server with --demo.';
  return empty(`No ${kind} yet`, [KINDS[kind].advice, demo], KINDS[kind].command());
}

/** @param {import('../watch/api.js').WatchState | undefined} watch */
function tags(watch) {
  if (!watch) return null;
  const state = watch.learning
    ? html('span', { class: 'tag' }, 'Learning')
    : html('span', { class: 'tag plain' }, 'Watched');
  return html('span', { class: 'tags' }, watch.anomaly ? kindTag({ kind: watch.anomaly }) : state);
}

/** @param {api.Distribution | undefined} distribution */
function preview(distribution) {
  if (!distribution) return [];
  const { z, bin_count: binCount, bins } = distribution;
  const [first, parts] = [bins[0], bins.map(({ p }) => barSegment(p))];
  return [
    html('span', { class: 'note' }, `Total ${amount(z)} in ${plural(binCount, 'bin')}`),
    html('span', { class: 'stack' }, ...parts),
    first &&
      html(
        'span',
        { class: 'note leading' },
        label(truncateMiddle(first.bin, 28)),
        percent(first.p),
      ),
  ];
}
