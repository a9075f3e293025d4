// A preview of a feed for any viewer, with why each item is on it. Nothing is recorded.

import { hasCode } from '../shell/api.js';
import { latestOnly, poll } from '../shell/poll.js';
import { addressWith } from '../shell/routes.js';
import { command } from '../ui/command.js';
import { button } from '../ui/controls.js';
import { fill, foldable, heading, html, panel, refill } from '../ui/dom.js';
import { plural } from '../ui/format.js';
import { linkReleased } from '../ui/press.js';
import { empty, errorAlert, isSynthetic, loading, syntheticTag } from '../ui/states.js';
import * as feeds from './api.js';
import { CategoryFeed } from './cards.js';
import { CatalogPanels } from './catalog.js';
import { Controls, currentChoices } from './controls.js';
import { showItem } from './item.js';
import { statsPanel } from './stats.js';
import { loadViewer, viewerFacts } from './viewer.js';
import { deadPinWarning, previewPinWarning, serviceWarning } from './warnings.js';
import { categoryWeights } from './weights.js';
import { slots } from './why.js';

const POLL_INTERVAL_MS = 5000;
const PAGE_CACHE_TTL_MS = 600_000;

/**
 * The latest page, and the item that was opened from it. A draw is random, so without this a reader
 * who looked at one item would come back to a different page.
 * @type {{request: string, feed: feeds.Feed, expiresAt: number, opened?: string} | undefined}
 */
let cachedPage;

/**
 * @param {import('../shell/routes.js').Page} page
 * @param {string} name
 */
export function showFeed(page, name) {
  const item = page.query.get('item');
  if (!item) return showPreview(page, name);
  if (cachedPage) cachedPage.opened ??= item;
  showItem(page, name, item, () => (cachedPage = undefined));
}

/**
 * @param {import('../shell/routes.js').Page} page
 * @param {string} name
 */
function showPreview({ root, query, signal }, name) {
  const controls = new Controls(start, signal);
  const [wholeCatalog, byCategory] = [new CatalogPanels(name, signal), new CategoryFeed()];
  const refresh = button('Refresh', start, { class: 'primary' });
  const repeat = html('input', { type: 'checkbox' });
  // The demo's category weights drift, so that page redraws itself. Others hold still to be read.
  repeat.checked = isSynthetic(name) && Boolean(query.get('distribution'));
  const [title, size, known] = [html('h2'), html('span', { class: 'note' }), html('div')];
  const [errorBox, warnings] = [html('div', {}, loading()), html('div', { role: 'status' })];
  const actions = html('div', {}, html('label', {}, repeat, 'Redraw every 5 s'), refresh);
  const drawn = html('div');
  const preview = html('section', { class: 'preview' }, html('header', {}, title, actions), drawn);
  const viewerPanel = panel('This viewer', null, known);
  const causes = html('div', { class: 'content causes' }, viewerPanel, byCategory.weights);
  const content = html('div', { class: 'feed', hidden: '' }, causes, preview, wholeCatalog.element);
  const stats = statsPanel(name, signal);
  const head = html('div', { class: 'feed-head' }, heading(name, syntheticTag(name), size));
  fill(root, head, stats, controls.element, errorBox, warnings, content);
  // On a phone the feed comes first, and the button leads past it.
  if (matchMedia('(width < 40rem)').matches) {
    causes.before(stats);
    head.append(button('Click rate', () => stats.scrollIntoView()));
  }
  content.addEventListener('click', keepChoices);

  /** @param {AbortSignal} current */
  async function draw(current) {
    await linkReleased(current);
    const { distribution: given, segment = '' } = currentChoices();
    const [catalog, { policy, isLearned }, viewers, segments] = await Promise.all([
      feeds.catalog(name, current),
      wholeCatalog.update(given ? '' : segment, current),
      feeds.suggestions(name, 'viewers', current),
      feeds.suggestions(name, 'segments', current),
    ]);
    controls.showDefaults(policy, isLearned);
    controls.showSuggestions('viewer', viewers);
    controls.showSuggestions('segment', segments);
    const categories = plural(catalog.categories.length, 'category', 'categories');
    refill(size, `${plural(catalog.items, 'item')} in ${categories}`);

    const choices = currentChoices();
    const { viewer: id = '', distribution = '' } = choices;
    const request = JSON.stringify([name, choices]);
    const isCached =
      cachedPage?.opened && cachedPage.request === request && Date.now() < cachedPage.expiresAt;
    const cached = isCached ? cachedPage : undefined;
    const feed = cached?.feed ?? (await feeds.preview(name, choices, current));
    const isByCategory = Boolean(distribution) || !isLearned;
    const [viewer, weights, deadPins] = await Promise.all([
      loadViewer(name, id, current),
      isByCategory && categoryWeights(catalog, feed.items, distribution, current),
      feeds.deadPins(name, policy, current),
    ]);

    await linkReleased(current);
    if (weights) byCategory.showWeights(weights, distribution, feed);
    byCategory.weights.hidden = !weights || weights.length === 0;
    viewerPanel.hidden = !id;
    causes.hidden = viewerPanel.hidden && byCategory.weights.hidden;
    refill(known, ...viewerFacts(id, viewer, feeds.repeats(choices, policy)));
    refill(title, ...titleFor(id, isByCategory ? '' : segment));
    if (feed.items.length === 0) refill(drawn, nothingDrawn(name, catalog));
    else if (isByCategory) refill(drawn, byCategory.cards(feed.items), footnote(feed, false));
    else refill(drawn, slots(feed.items, viewer.recent), footnote(feed, true));
    refill(
      warnings,
      ...(feed.warnings ?? []).map((warning) => serviceWarning(warning, catalog, distribution)),
      ...deadPins.map(deadPinWarning),
      choices.pin && previewPinWarning(),
    );
    controls.suggestFrom(feed.items);
    controls.showError(null);
    refill(errorBox);
    content.hidden = false;
    content.classList.remove('stale');
    cachedPage = { request, feed, expiresAt: cached?.expiresAt ?? Date.now() + PAGE_CACHE_TTL_MS };
    const index = feed.items.findIndex((item) => item.id === cached?.opened);
    const hasMovedOn = controls.element.contains(document.activeElement);
    if (!hasMovedOn) drawn.querySelectorAll('h3')[index]?.querySelector('a')?.focus();
  }

  /** @param {unknown} error */
  function failed(error) {
    const isMissing = hasCode(error, 'not_found');
    const isBesideField = controls.showError(error);
    const missing = isMissing && noItems(name, 'No such catalog', 'Check the name.');
    refill(errorBox, missing || (!isBesideField && errorAlert(error)));
    refill(warnings);
    content.hidden ||= isMissing;
    content.classList.add('stale');
    preview.setAttribute('aria-busy', 'false');
  }

  const nextSignal = latestOnly(signal);
  function start() {
    const current = nextSignal();
    let isDrawn = false;
    preview.setAttribute('aria-busy', 'true');
    // Unless redrawing is on, later polls refresh only the panels, so the items stay in place.
    async function step() {
      const { distribution, segment = '' } = currentChoices();
      const holdsStill = isDrawn && !repeat.checked;
      isDrawn = false;
      if (holdsStill) await wholeCatalog.update(distribution ? '' : segment, current);
      else await draw(current);
      isDrawn = true;
      preview.setAttribute('aria-busy', 'false');
    }
    poll({ step, failed, intervalMs: () => POLL_INTERVAL_MS, signal: current });
  }

  start();
}

/**
 * @param {string} viewer
 * @param {string} segment
 */
function titleFor(viewer, segment) {
  const who = viewer ? foldable(viewer) : 'a stranger';
  return ['A page for ', who, ...(segment ? [' in ', foldable(segment)] : [])];
}

/**
 * A field is committed by the very press that follows a link, so the link lacks its new value.
 * @param {MouseEvent} event
 */
function keepChoices({ target }) {
  const link = target instanceof Element && target.closest('a');
  const item = link && new URLSearchParams(link.hash.split('?')[1]).get('item');
  if (item) link.setAttribute('href', addressWith({ item }));
}

/**
 * @param {feeds.Feed} feed
 * @param {boolean} isLearned
 */
function footnote({ items, remaining }, isLearned) {
  const short = `Only ${plural(items.length, 'item')} could be drawn under these rules. `;
  const rest = `${plural(remaining, 'other item')} could have been drawn. `;
  const weight = 'An item’s weight is the sum of its sources, times its factors. ';
  const words = [items.length < feeds.PAGE_SIZE ? short : rest, isLearned && weight];
  return html('p', { class: 'note' }, ...words, 'A preview records nothing.');
}

/**
 * @param {string} name
 * @param {feeds.Catalog} catalog
 */
function nothingDrawn(name, catalog) {
  if (!catalog.categories.some(({ score }) => score > 0))
    return noItems(name, 'Nothing to draw', 'No item has a score above 0.');
  return empty(
    'Nothing qualifies',
    'Every item is ruled out: by a filter, by its times or a block, or by what the viewer has seen or muted.',
  );
}

/** @type {(name: string, title: string, cause: string) => HTMLElement} */
const noItems = (name, title, cause) =>
  empty(
    title,
    `${cause} To load items from a file with a column of ids:`,
    command('catalog load', [name, 'items.csv'], { 'id-column': 'id' }),
  );
