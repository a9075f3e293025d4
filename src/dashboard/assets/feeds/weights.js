// The category weights behind a feed, worked out as the service does.

import * as api from '../shell/api.js';
import { categoriesOf } from './text.js';

/** @typedef {import('./api.js').Catalog} Catalog */
/** @typedef {{category: string | null, weight: number, drawn: number}} Weight */

/** Beyond these, only the categories that were drawn are looked up. */
const MAX_CATEGORIES = 100;

/**
 * The largest weight first.
 * @param {Catalog} catalog
 * @param {import('./api.js').Item[]} items
 * @param {string} distribution Empty for a feed drawn by score alone.
 * @param {AbortSignal} signal
 */
export async function categoryWeights(catalog, items, distribution, signal) {
  const onPage = items.map(categoriesOf).flatMap((own) => (own.length > 0 ? own : [null]));
  /** @param {string | null} category */
  const drawn = (category) => onPage.filter((name) => name === category).length;
  const categories = catalog.categories.filter(
    ({ category }, index) => index < MAX_CATEGORIES || drawn(category) > 0,
  );
  const names = distribution ? categories.flatMap(({ category }) => category ?? []) : [];
  const reads = await Promise.all(
    batches(names).map((bins) => api.readBins(distribution, bins, signal)),
  );
  /** @type {Map<string | null, number>} */
  const counts = new Map(reads.flatMap(({ bins }) => bins.map(({ bin, count }) => [bin, count])));
  const weights = categories.map(({ category, score }) => {
    const weight = distribution ? Math.max(1, counts.get(category) ?? 0) : score;
    return { category, weight, drawn: drawn(category) };
  });
  return weights.sort((a, b) => b.weight - a.weight);
}

/** @param {string[]} names */
function batches(names) {
  /** @type {string[][]} */
  const all = [];
  let length = Infinity;
  for (const bin of names) {
    const added = new URLSearchParams({ bin }).toString().length + 1;
    if (length + added > api.MAX_QUERY_LENGTH) {
      all.push([]);
      length = 0;
    }
    all.at(-1)?.push(bin);
    length += added;
  }
  return all;
}
