// What is known of the viewer whose page is previewed.

import { barSegment } from '../charts/bars.js';
import { DENIED, nullIf } from '../shell/api.js';
import { foldable, html, label } from '../ui/dom.js';
import { amount, plural } from '../ui/format.js';
import { tokenButton } from '../ui/states.js';
import * as feeds from './api.js';
import { itemLink, when } from './text.js';

/** @typedef {import('../ui/dom.js').Child} Child */
/**
 * @typedef {object} Viewer
 * @property {feeds.Profile | null} profile
 * @property {boolean} [isHidden] Whether the token may not see viewers' records.
 * @property {{id: string, at: string, item: feeds.Report | null}[]} clicks The latest first.
 * @property {feeds.Report[]} recent Those of their items that the catalog holds.
 */

/** A feed takes its related items from this many of a viewer's last clicks. */
const RECENT_CLICKS = 5;
const MAX_TASTES = 8;
const MAX_MUTES = 12;

/**
 * @param {string} catalog
 * @param {string} id Empty for an unknown viewer.
 * @param {AbortSignal} signal
 * @returns {Promise<Viewer>}
 */
export async function loadViewer(catalog, id, signal) {
  const load = async () => ({ profile: id ? await feeds.profile(catalog, id, signal) : null });
  const allowed = await load().catch(nullIf(...DENIED));
  if (!allowed) return { profile: null, isHidden: true, clicks: [], recent: [] };
  const { profile } = allowed;
  const latest = profile?.clicked.slice(-RECENT_CLICKS).reverse() ?? [];
  const clicks = await Promise.all(
    latest.map(async ({ item, at }) => ({
      id: item,
      at,
      item: await feeds.item(catalog, item, signal),
    })),
  );
  return { profile, clicks, recent: clicks.flatMap(({ item }) => item ?? []) };
}

/** @param {feeds.Profile['taste']} taste */
function tasteBars(taste) {
  const rows = taste.toSorted((a, b) => b.clicks + b.dislikes - a.clicks - a.dislikes);
  const maxSize = Math.max(...rows.map(({ clicks, dislikes }) => clicks + dislikes));
  /** @type {(size: number, hue: string) => Child} */
  const bar = (size, hue) => size > 0 && barSegment(size / maxSize, { class: hue });
  /** @type {(size: number, unit: string) => string[]} */
  const counted = (size, unit) =>
    size > 0 ? [`${amount(size)} ${unit}${amount(size) === '1' ? '' : 's'}`] : [];
  const row = (/** @type {feeds.Profile['taste'][0]} */ { category, clicks, dislikes }) =>
    html(
      'li',
      { 'data-key': category },
      foldable(category),
      html('b', {}, [...counted(clicks, 'click'), ...counted(dislikes, 'dislike')].join(', ')),
      html('span', { class: 'track' }, bar(clicks, 'liked'), bar(dislikes, 'disliked')),
    );
  return html('ol', { class: 'ranking taste' }, ...rows.slice(0, MAX_TASTES).map(row));
}

/** @param {Viewer['clicks']} clicks */
function clickList(clicks) {
  const row = (/** @type {Viewer['clicks'][0]} */ { id, at, item }) =>
    html(
      'li',
      { 'data-key': id },
      item ? itemLink(item) : html('span', {}, foldable(id), ' (not in the catalog)'),
      html('span', { class: 'note' }, when(at)),
    );
  return html('ol', { class: 'ranking clicks' }, ...clicks.map(row));
}

/** @param {feeds.Profile['muted']} muted */
function muteList(muted) {
  const rows = muted
    .slice(-MAX_MUTES)
    .reverse()
    .map(({ attribute, value }) => html('li', {}, foldable(attribute), ': ', foldable(value)));
  const rest = muted.length - rows.length;
  return html('ul', { class: 'mutes' }, ...rows, rest > 0 && html('li', {}, `and ${rest} more`));
}

/**
 * @param {string} id
 * @param {Viewer} viewer
 * @param {boolean} repeats Whether what they have clicked may be offered again.
 * @returns {Child[]}
 */
export function viewerFacts(id, { profile, isHidden, clicks }, repeats) {
  if (isHidden) {
    const needs = 'A viewer’s record needs a token with the right to write, on every name.';
    return [html('p', { class: 'note' }, needs), tokenButton()];
  }
  if (!profile) {
    const rest = ' in this catalog, so they get a stranger’s page. Check the id.';
    return [html('p', { class: 'note' }, 'Nothing is known of ', label(id), rest)];
  }
  const { taste, clicked, disliked, muted, served } = profile;
  /** @type {(title: string, rows: unknown[], list: () => Child) => Child[]} */
  const part = (title, rows, list) => (rows.length > 0 ? [html('h3', {}, title), list()] : []);
  const dislikes = disliked.length > 0 ? ` and disliked ${disliked.length}` : '';
  const again = repeats
    ? '. What they clicked may come again'
    : ', and are not offered those again';
  const held = `They have clicked ${plural(clicked.length, 'item')}${dislikes}${again}.`;
  const divided = 'A click is divided among its item’s categories, and fades.';
  const hasFractions = taste.some(({ clicks: size }) => amount(size).includes('.'));
  const lately = ` They were served ${plural(served.length, 'item')} lately, and this preview leaves out those of the last hour.`;
  return [
    ...part('Taste', taste, () => tasteBars(taste)),
    hasFractions && html('p', { class: 'note' }, divided),
    ...part('Last clicks', clicks, () => clickList(clicks)),
    ...part('Muted', muted, () => muteList(muted)),
    html('p', { class: 'note' }, held, served.length > 0 && lately),
  ];
}
