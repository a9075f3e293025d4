// Finding a distribution or a catalog by the start of its name.

import * as api from './api.js';
import { fill, heading, html, label } from './dom.js';
import { amount, percent, plural } from './format.js';
import { latestOnly, poll, whenTyped } from './poll.js';
import { address, remember } from './routes.js';
import { empty, loading, problem } from './states.js';

const PAGE_NAMES = 60;
/** A preview reads a whole distribution, so only the first few get one. */
const PREVIEWS = 8;
const DEMO = 'forgettable serve --demo';

const TOUR = {
  bursts: 'synthetic:fading-bursts',
  clicks: 'synthetic:clicks-by-category',
  videos: 'synthetic:videos',
};

const KINDS = /** @type {const} */ ({
  distributions: {
    title: 'Distributions',
    view: 'distribution',
    advice: 'Count an event and it shows here. Or start a demo, with synthetic clicks.',
    command: 'forgettable incr country US',
  },
  catalogs: {
    title: 'Feeds',
    view: 'feed',
    advice: 'A feed is drawn from a catalog. Load one, or start a demo with a synthetic one.',
    command: 'forgettable catalog load videos videos.csv --id-column id',
  },
});

/**
 * @param {import('./routes.js').Page} page
 * @param {api.Kind} kind
 */
export function showSearch({ root, query, signal }, kind) {
  const { title, view, advice, command } = KINDS[kind];
  const input = html('input', {
    id: 'search',
    type: 'search',
    'aria-label': `Search ${kind}`,
    placeholder: 'Search by the start of a name',
    autocomplete: 'off',
    autocapitalize: 'off',
    spellcheck: 'false',
  });
  input.value = query.get('q') ?? '';
  const form = html('form', { class: 'search', role: 'search' }, input, html('kbd', {}, '/'));
  const status = html('span', { class: 'note', role: 'status' });
  const results = html('div', {}, loading());
  fill(root, heading(title, status), form, results);

  const nextSignal = latestOnly(signal);
  /** @type {string[]} */
  let names = [];
  let searched = Promise.resolve();
  let awaitingData = false;

  /** @param {string | null} [from] The cursor, to add to what is shown. */
  async function search(from) {
    const [prefix, current] = [input.value, nextSignal()];
    remember('q', prefix || null);
    try {
      const found = await api.list(kind, { prefix, enough: PAGE_NAMES, cursor: from }, current);
      const before = from ? names : [];
      names = [...new Set([...before, ...found.names])];
      const stillEmpty = awaitingData && !prefix && names.length === 0;
      awaitingData = !prefix && names.length === 0;
      if (stillEmpty) return;
      status.textContent = `${amount(names.length)}${found.cursor ? ' so far' : ' found'}`;
      const links = showNames(prefix, found.cursor);
      if (from) links[before.length]?.focus();
      // The names are of use without previews, so a failure here is not worth an alert.
      if (kind === 'distributions') addPreviews(names, links, current).catch(() => {});
    } catch (error) {
      awaitingData = false;
      if (!current.aborted) fill(results, problem(error));
    }
  }

  /**
   * @param {string} prefix
   * @param {string | null} cursor
   */
  function showNames(prefix, cursor) {
    const links = names.map((name) => html('a', { href: address(view, { name }) }, label(name)));
    const more = html('button', { type: 'button' }, 'Show more');
    more.addEventListener('click', () => search(cursor));
    const list = html('ul', { class: 'names' }, ...links.map((link) => html('li', {}, link)));
    if (names.length > 0) fill(results, names.some(isOnTour) && tour(), list, cursor && more);
    else if (!prefix) fill(results, empty(`No ${kind} yet`, advice, command, DEMO));
    else fill(results, empty('No name begins with that', 'Try fewer letters. Capitals matter.'));
    return links;
  }

  const cancelTyped = whenTyped(input, () => (searched = search()), signal);
  form.addEventListener('submit', async (event) => {
    event.preventDefault();
    cancelTyped();
    // So that a search that fails opens nothing.
    names = [];
    await (searched = search());
    const name = names.includes(input.value) ? input.value : names[0];
    if (name && !signal.aborted) location.hash = address(view, { name });
  });
  searched = search();
  const step = () => searched.then(() => (awaitingData ? search() : undefined));
  poll({ step, failed: () => {}, everyMs: () => 3000, signal });
}

/**
 * @param {string[]} names
 * @param {HTMLElement[]} links
 * @param {AbortSignal} signal
 */
async function addPreviews(names, links, signal) {
  const distributions = await api.glance(names.slice(0, PREVIEWS), signal);
  for (const [place, { z, bin_count, bins }] of distributions.entries()) {
    const parts = bins.map(({ p }) => {
      const part = html('i');
      part.style.width = `${100 * p}%`;
      return part;
    });
    const [first] = bins;
    links[place]?.append(
      html('span', { class: 'note' }, `Total ${amount(z)} in ${plural(bin_count, 'bin')}`),
      html('span', { class: 'stack' }, ...parts),
      first ? html('span', { class: 'note leader' }, label(first.bin), percent(first.p)) : '',
    );
  }
}

/** @param {string} name */
function isOnTour(name) {
  return Object.values(TOUR).includes(name);
}

function tour() {
  /** @type {(view: string, query: Record<string, string>, text: string) => Node} */
  const link = (view, query, text) => html('a', { href: address(view, query) }, text);
  return html(
    'p',
    { class: 'tour' },
    html('strong', {}, 'This is a demo, and its data is synthetic. '),
    'Watch ',
    link('distribution', { name: TOUR.bursts, chart: 'counts' }, 'bursts being forgotten'),
    ', ',
    link('distribution', { name: TOUR.clicks }, 'a category on the rise'),
    ', and ',
    link('feed', { name: TOUR.videos }, 'a feed that follows the clicks'),
    '.',
  );
}
