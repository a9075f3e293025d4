// A preview of a feed, beside the category weights that drew it.

import * as api from './api.js';
import { Bars, Palette, hueClass } from './bars.js';
import { fill, heading, html, label, panel } from './dom.js';
import { amount, plural } from './format.js';
import { picker } from './picker.js';
import { latestOnly, poll } from './poll.js';
import { remember } from './routes.js';
import { empty, isSynthetic, loading, problem, shellWord, syntheticTag } from './states.js';
import { categoryWeights, likelyDistribution } from './weights.js';

const NO_CATEGORY = '(no category)';
const COLOURS = 8;
const UNDRAWN_ROWS = 16;
const LONGEST_TEXT = 300;

/**
 * @param {import('./routes.js').Page} page
 * @param {string} name
 */
export function showFeed({ root, query, signal }, name) {
  /** Null until the page has chosen one; empty for none. */
  let distribution = query.get('distribution');
  /** @param {string} choice */
  const choose = (choice) => {
    distribution = source.input.value = choice;
    remember('distribution', choice);
    return choice;
  };
  const source = picker({
    caption: 'Weights from',
    placeholder: 'scores alone',
    value: distribution ?? '',
    chosen: (choice) => {
      choose(choice);
      draw();
    },
    signal,
  });
  const refresh = html('button', { type: 'button', class: 'primary' }, 'Refresh');
  const repeat = html('input', { type: 'checkbox' });
  repeat.checked = isSynthetic(name);
  const toolbar = html(
    'div',
    { class: 'toolbar' },
    source.element,
    html('label', {}, repeat, 'Redraw every 5 s'),
    refresh,
  );
  const [size, explanation] = [html('span', { class: 'note' }), html('p', { class: 'note' })];
  const [palette, bars] = [new Palette(), new Bars()];
  const cards = html('ol', { class: 'cards', 'aria-label': 'Feed' });
  const legend = html('span', { class: 'note' }, 'weight · cards');
  const weightsPanel = panel('Category weights', legend, bars.element, explanation);
  const content = html('div', { class: 'content feed', hidden: '' }, weightsPanel, cards);
  const trouble = html('div', {}, loading());
  fill(root, heading(name, syntheticTag(name), size), toolbar, trouble, content);

  const nextSignal = latestOnly(signal);
  async function draw() {
    const current = nextSignal();
    cards.setAttribute('aria-busy', 'true');
    try {
      const catalog = await api.catalog(name, current);
      const from = distribution ?? choose(await likelyDistribution(catalog, current));
      const { items } = await api.feed(name, from, current);
      const { weights, unseen } = await categoryWeights(catalog, items, from, current);
      const rows = weights.filter(({ drawn }, place) => drawn > 0 || place < UNDRAWN_ROWS);
      palette.assign(rows.slice(0, COLOURS).map(({ category }) => category ?? NO_CATEGORY));
      bars.show(
        rows.map((row) => weightBar(row, palette)),
        rows[0]?.weight ?? 0,
      );
      fill(cards, ...items.map((item) => card(item, palette)));
      fill(explanation, explain(from, unseen));
      fill(
        size,
        `${plural(catalog.items, 'item')} in ${plural(catalog.categories.length, 'category', 'categories')}`,
      );
      fill(
        trouble,
        items.length === 0 && noItems(name, 'Nothing to draw', 'No item has a score above 0.'),
      );
      content.hidden = items.length === 0;
      content.classList.remove('stale');
    } catch (error) {
      if (current.aborted) return;
      const missing = api.hasCode(error, 'not_found');
      fill(
        trouble,
        missing ? noItems(name, 'No such catalog', 'Check the name.') : problem(error),
      );
      content.classList.add('stale');
    }
    cards.setAttribute('aria-busy', 'false');
  }

  refresh.addEventListener('click', draw);
  const step = async () => (repeat.checked ? draw() : undefined);
  if (!repeat.checked) draw();
  poll({ step, failed: () => {}, everyMs: () => 5000, signal });
}

/** @type {(name: string, title: string, cause: string) => HTMLElement} */
const noItems = (name, title, cause) =>
  empty(
    title,
    `${cause} To load items, run this and refresh:`,
    `forgettable catalog load ${shellWord(name)} FILE --id-column id`,
  );

/**
 * @param {string} distribution
 * @param {boolean} unseen
 */
function explain(distribution, unseen) {
  if (!distribution)
    return 'Each weight is the sum of a category’s scores. Name a distribution above to follow its counts.';
  if (unseen) return 'That distribution has no counts, so every category weighs 1. Check its name.';
  return 'Each weight is a category’s decayed count, and at least 1. Within a category, higher scores tend to come first.';
}

/**
 * @param {import('./weights.js').Weight} row
 * @param {Palette} palette
 */
function weightBar({ category, weight, drawn }, palette) {
  const name = category ?? NO_CATEGORY;
  return {
    name,
    size: weight,
    figure: amount(weight),
    aside: String(drawn),
    hue: palette.hues.get(name),
  };
}

/**
 * An item's data is only ever text here: no image is loaded from it, and no link made.
 * @param {api.Item} item
 * @param {Palette} palette
 */
function card({ id, category = NO_CATEGORY, score, data }, palette) {
  const fields = /** @type {Record<string, unknown>} */ (Object(data));
  const title = [fields.title, fields.name, data].find((text) => typeof text === 'string' && text);
  const tooltip = JSON.stringify(data)?.slice(0, LONGEST_TEXT) ?? '';
  return html(
    'li',
    { class: hueClass(palette.hues.get(category)) },
    html('div', { class: 'category' }, label(category)),
    html('h3', { dir: 'auto', title: tooltip }, String(title ?? id).slice(0, LONGEST_TEXT)),
    html(
      'div',
      { class: 'note' },
      label(id),
      html('span', { title: 'Score' }, `★ ${amount(score)}`),
    ),
  );
}
