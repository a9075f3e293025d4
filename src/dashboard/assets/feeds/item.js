// One item: what it is, what has been learned of it, and how it stands with the previewed viewer.

import { nullIf } from '../shell/api.js';
import { latestOnly, poll } from '../shell/poll.js';
import { addressWith } from '../shell/routes.js';
import { now, parseTime } from '../shell/time.js';
import { definition } from '../ui/controls.js';
import { fill, foldable, heading, html, label, panel, refill } from '../ui/dom.js';
import { amount, percent, truncateMiddle } from '../ui/format.js';
import { empty, errorAlert, loading, syntheticTag } from '../ui/states.js';
import * as feeds from './api.js';
import { currentChoices } from './controls.js';
import { curationPanel } from './curation.js';
import { attributePairs, blockedTag, commaList, ranking, titleOf, when } from './text.js';
import { loadViewer } from './viewer.js';
import { explanation } from './why.js';

/** @typedef {import('../ui/dom.js').Child} Child */

const POLL_INTERVAL_MS = 10_000;
const MAX_RELATED = 12;
const FOLDED_LENGTH = 200;

/**
 * @param {import('../shell/routes.js').Page} page
 * @param {string} name
 * @param {string} id
 * @param {() => void} onChange Called once the item has been blocked or pinned, or freed of that.
 */
export function showItem({ root, signal }, name, id, onChange) {
  const back = html(
    'a',
    { href: addressWith({ item: null }) },
    '← ',
    label(truncateMiddle(name, 48)),
  );
  const [head, errorBox] = [html('div', {}, heading(id)), html('div', {}, loading())];
  const curation = curationPanel(name, id, signal, () => {
    onChange();
    start();
  });
  const [facts, status, about, related] = [html('div'), html('div'), html('div'), html('div')];
  const left = html('div', { class: 'content' }, status, curation.element, about);
  const content = html('div', { class: 'content item', hidden: '' }, facts, left, related);
  fill(root, html('p', { class: 'back' }, back), head, errorBox, content);
  /** @type {Map<string, feeds.Item | null>} The related items, which are wanted only for their titles. */
  const relatedCache = new Map();

  /**
   * @param {feeds.Learned} learned
   * @param {AbortSignal} current
   */
  async function relatedItems(learned, current) {
    const links = learned.related.slice(0, MAX_RELATED);
    const unknown = links.filter((link) => !relatedCache.has(link.id));
    await Promise.all(
      unknown.map(async (link) =>
        relatedCache.set(link.id, await feeds.item(name, link.id, current)),
      ),
    );
    return links.flatMap(({ id: other, count, blocked }) => {
      const item = relatedCache.get(other);
      const size = count / learned.related_total;
      return item && count > 0 ? [{ item, size, isBlocked: blocked }] : [];
    });
  }

  /** @param {AbortSignal} current */
  async function step(current) {
    const [report, policy] = await Promise.all([
      feeds.item(name, id, current),
      feeds
        .policy(name, current)
        .catch(nullIf('not_found'))
        .then((found) => found ?? {}),
    ]);
    const pins = feeds.pinsOf(policy);
    const pin = pins.find((one) => one.id === id);
    const [dead, rows, inFeed] = await Promise.all([
      pin ? feeds.deadPins(name, policy, current) : [],
      report && relatedItems(report.learned, current),
      report && feedStatusPanel(name, report, policy, current),
    ]);
    const isBlocked = Boolean(report?.blocked);
    const isPinDead = dead.some((one) => one.id === id);
    curation.show({ exists: Boolean(report), isBlocked, pins, isPinDead });
    const pinned = pin && html('span', { class: 'tag' }, `Pinned to slot ${pin.slot}`);
    const tags = [syntheticTag(name), isBlocked && blockedTag(), pinned];
    refill(head, heading(report ? titleOf(report) : id, ...tags));
    refill(facts, report && figures(report));
    refill(status, inFeed);
    refill(about, report && panel('Item', null, description(report)));
    refill(related, rows && relatedPanel(rows));
    const advice = ['The catalog ', label(name), ' has no item ', label(id), '.'];
    refill(errorBox, !report && empty('No such item', advice));
    content.hidden = !report && !pin;
  }

  const nextSignal = latestOnly(signal);
  function start() {
    const current = nextSignal();
    const failed = (/** @type {unknown} */ error) => refill(errorBox, errorAlert(error));
    poll({
      step: () => step(current),
      failed,
      intervalMs: () => POLL_INTERVAL_MS,
      signal: current,
    });
  }
  start();
}

/** @param {feeds.Report} report */
function figures({ learned, score, published, expires }) {
  return html(
    'dl',
    { class: 'facts' },
    definition('Recent clicks', amount(learned.clicks)),
    definition('Times shown', amount(learned.shown)),
    learned.shown > 0 &&
      definition('Clicks per 100 shown', amount((100 * learned.clicks) / learned.shown)),
    definition('Share of all clicks', percent(learned.share)),
    definition('Score', amount(score)),
    published && definition('Published', when(published)),
    expires && definition('Expires', when(expires)),
  );
}

/** @param {feeds.Report} report */
function description(report) {
  const attributes = [...Map.groupBy(attributePairs(report), ([name]) => name)].map(([name, all]) =>
    definition(foldable(name), ...commaList(all.map(([, value]) => value))),
  );
  const { data } = report;
  const isObject = typeof data === 'object' && data && !Array.isArray(data);
  const fields = Object.entries(isObject ? data : { data }).map(([name, value]) => {
    const text = typeof value === 'string' ? value : JSON.stringify(value);
    return text !== undefined && definition(foldable(name), foldable(text, FOLDED_LENGTH));
  });
  const words = report.text && definition('text', foldable(report.text, FOLDED_LENGTH));
  const all = [definition('id', foldable(report.id)), words, ...attributes, ...fields];
  return html('dl', { class: 'pairs fields-of-item' }, ...all);
}

/** @param {import('./text.js').Ranked[]} related */
function relatedPanel(related) {
  const note =
    related.length > 0
      ? 'Each one’s share of what viewers clicked just before or after this one. After counts twice as much.'
      : 'No viewer has clicked another item beside this one.';
  const list = related.length > 0 && ranking(related, 'from-related', percent);
  return panel('Related items', null, list, html('p', { class: 'note' }, note));
}

/**
 * The service explains only the items of a page, so this asks for the top ones, and for it alone.
 * @param {string} name
 * @param {feeds.Report} report
 * @param {feeds.Policy} policy
 * @param {AbortSignal} signal
 */
async function feedStatusPanel(name, report, policy, signal) {
  const choices = currentChoices();
  const { viewer: id = '', segment = '', distribution } = choices;
  const byWeight = { ...choices, pin: '[]', order: 'top', explore: '0' };
  const [{ items }, alone, viewer] = await Promise.all([
    feeds.preview(name, byWeight, signal),
    feeds.preview(name, { ...byWeight, among: report.id }, signal),
    loadViewer(name, id, signal),
  ]);
  const where = segment && !distribution ? [' in ', foldable(segment)] : [];
  const who = html('span', { class: 'note' }, 'for ', id ? foldable(id) : 'a stranger', ...where);
  /** @type {(...children: Child[]) => HTMLElement} */
  const box = (...children) => panel('In the feed', who, ...children);

  const own = [...items, ...alone.items].find((item) => item.id === report.id);
  if (!own) {
    const cause = exclusionReason(report, viewer, feeds.repeats(choices, policy));
    return box(html('p', {}, html('strong', {}, 'It is not offered. '), ...cause));
  }
  const heavier = items.filter(({ why }) => why.weight > own.why.weight).length;
  const rank =
    heavier < feeds.PAGE_SIZE
      ? `By weight it is number ${heavier + 1}.`
      : `At least ${heavier} items weigh more, so it comes only by luck, by exploring or by a pin.`;
  const maxWeight = Math.max(...[own, ...items].map(({ why }) => why.weight));
  return box(
    html('p', {}, html('strong', {}, 'It is on offer. '), !distribution && rank),
    feeds.isLearned(own) && explanation(own, viewer.recent, maxWeight),
  );
}

/**
 * Why the service kept an item off a page that could have no other.
 * @param {feeds.Report} report
 * @param {import('./viewer.js').Viewer} viewer
 * @param {boolean} repeats
 * @returns {Child[]}
 */
function exclusionReason(report, { profile, isHidden }, repeats) {
  const { id, blocked, score, published, expires } = report;
  const isIn = (/** @type {{item: string}[]} */ list = []) => list.some(({ item }) => item === id);
  const attributes = attributePairs(report);
  const mute = profile?.muted.find(({ attribute, value }) =>
    attributes.some((entry) => entry[0] === attribute && entry[1] === value),
  );
  if (blocked) return ['It is blocked.'];
  if (score === 0) return ['Its score is 0.'];
  if (published && parseTime(published) > now()) return ['It is not published yet.'];
  if (expires && parseTime(expires) <= now()) return ['It has expired.'];
  if (!repeats && isIn(profile?.clicked)) return ['They have clicked it.'];
  if (profile?.disliked.includes(id)) return ['They have disliked it.'];
  if (mute) return ['They have muted ', foldable(mute.attribute), ': ', foldable(mute.value), '.'];
  if (isIn(profile?.served)) return ['They were served it lately.'];
  if (isHidden) return ['A rule keeps it out, or their record, which this token may not see.'];
  return ['A filter rules it out, or the policy’s limit on age.'];
}
