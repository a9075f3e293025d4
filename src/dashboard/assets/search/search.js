// Finding a distribution or a catalog by the start of its name.

import { barSegment } from '../charts/bars.js';
import * as api from '../shell/api.js';
import { debounceInput, latestOnly, poll } from '../shell/poll.js';
import { address, replaceQuery } from '../shell/routes.js';
import { tour } from '../shell/tour.js';
import { command } from '../ui/command.js';
import { button, nameField } from '../ui/controls.js';
import { fill, heading, html, label, refill } from '../ui/dom.js';
import { amount, percent, plural, truncateMiddle } from '../ui/format.js';
import { empty, errorAlert, loading } from '../ui/states.js';

const PAGE_NAMES = 60;
/** A preview can read a whole distribution, so only the first few get one. */
const PREVIEWS = 24;
const PREVIEW_INTERVAL_MS = 10_000;
const EMPTY_POLL_INTERVAL_MS = 3000;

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
    placeholder: 'Search by the start of a name',
  });
  const hint = html('kbd', { 'aria-hidden': 'true' }, '/');
  const form = html('form', { class: 'search', role: 'search' }, input, hint);
  const status = html('span', { class: 'note', role: 'status' });
  const [notices, results] = [html('div'), html('div', {}, loading())];
  const more = button('Show more', () => search({ isMore: true }), { hidden: '' });
  fill(root, heading(title, status), notices, form, results, more);

  const nextSignal = latestOnly(signal);
  /** @type {{prefix: string, names: string[], cursor: string | null}} */
  let found = { prefix: '', names: [], cursor: null };
  /** @type {Map<string, api.Distribution>} */
  let previews = new Map();

  function show() {
    const { prefix, names, cursor } = found;
    const cards = names.map((name) => {
      const link = html(
        'a',
        { href: address(view, { name }) },
        label(name),
        ...preview(previews.get(name)),
      );
      return html('li', { 'data-key': name }, link);
    });
    refill(status, `${amount(names.length)}${cursor ? ' so far' : ' found'}`);
    refill(notices, tour(names));
    refill(
      results,
      cards.length > 0 ? html('ul', { class: 'names' }, ...cards) : noResults(kind, prefix),
    );
    more.hidden = !cursor;
  }

  /** @param {AbortSignal} current */
  function keepPreviewing(current) {
    async function step() {
      const snapshots = await api.snapshot(found.names.slice(0, PREVIEWS), current);
      previews = new Map(snapshots.map((distribution) => [distribution.name, distribution]));
      show();
    }
    // The names are of use without previews, so a failure here is not worth an alert.
    poll({ step, failed: () => {}, intervalMs: () => PREVIEW_INTERVAL_MS, signal: current });
  }

  /** @param {{isMore?: boolean, opensFirst?: boolean}} how Whether it adds a page, or opens the first match. */
  function search({ isMore = false, opensFirst = false }) {
    const before = isMore ? found : { prefix: input.value, names: [], cursor: null };
    const [{ prefix, cursor }, current] = [before, nextSignal()];
    replaceQuery('q', prefix || null);
    /** @param {string} name */
    const open = (name) => void (location.hash = address(view, { name }));

    async function step() {
      // A listing may scan all of Redis's keys, so an exact match is opened without waiting for one.
      if (opensFirst && (await api.exists(kind, prefix, current))) return open(prefix);
      const page = await api.list(kind, { prefix, limit: PAGE_NAMES, cursor }, current);
      found = {
        prefix,
        names: [...new Set([...before.names, ...page.names])],
        cursor: page.cursor,
      };
      if (opensFirst && found.names[0]) return open(found.names[0]);
      opensFirst = false;
      show();
      if (isMore) results.querySelectorAll('a')[before.names.length]?.focus();
      if (kind === 'distributions' && found.names.length > 0) keepPreviewing(current);
    }
    /** @param {unknown} error */
    function failed(error) {
      more.hidden = true;
      fill(status);
      refill(results, errorAlert(error));
    }
    const intervalMs = () =>
      !prefix && found.names.length === 0 ? EMPTY_POLL_INTERVAL_MS : undefined;
    poll({ step, failed, intervalMs, signal: current });
  }

  const cancelDebounce = debounceInput(input, () => search({}), signal);
  form.addEventListener('submit', (event) => {
    event.preventDefault();
    cancelDebounce();
    search({ opensFirst: true });
  });
  search({});
}

/**
 * @param {api.Kind} kind
 * @param {string} prefix
 */
function noResults(kind, prefix) {
  if (prefix) return empty('No name begins with that', 'Try fewer letters. Capitals matter.');
  const demo = ' For a tour on synthetic data, start the server with --demo.';
  return empty(`No ${kind} yet`, [KINDS[kind].advice, demo], KINDS[kind].command());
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
