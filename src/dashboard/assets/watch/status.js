// What an empty list of incidents means. It is good news only if something is watched, has
// finished learning, and has been judged up to now.

import { nullIf, policy } from '../shell/api.js';
import { findNames } from '../shell/names.js';
import { address, addressWith } from '../shell/routes.js';
import { now } from '../shell/time.js';
import { command } from '../ui/command.js';
import { html, label, panel } from '../ui/dom.js';
import { amount, duration, percent, plural } from '../ui/format.js';
import { caution, empty } from '../ui/states.js';
import { watches } from './api.js';

/** Workers are usually a fraction of a second behind, and a few seconds when many steps end at once. */
const NOTABLE_LAG_SECONDS = 10;
/** Good news is green only if at most this share of the watches is still learning. */
const CALM_LEARNING_SHARE = 0.1;
/** A count reads every watch, up to a bound, so a larger one is kept for longer. */
const [KEPT_MS_PER_WATCH, MAX_KEPT_MS] = [10, 15_000];
const PROBED_NAMES = 12;
const PROBE_INTERVAL_SECONDS = 15;

export const LEARNING =
  'A watch raises no alarm until it has learned its normal, which takes 48 steps or 6 hours, whichever is less, and at least 8 steps with events.';

/** @param {import('./api.js').Watches} status */
export function lagWarning({ lag_seconds: lag }) {
  const advice = 'Incidents are listed that much late. If this lasts, add instances.';
  return lag >= NOTABLE_LAG_SECONDS && caution(`The workers are ${duration(lag)} behind`, advice);
}

/** @param {string} name */
export function watchCommand(name) {
  return command('policy', [name], { watch: '5m' });
}

/**
 * How many active watches there are, in words.
 * @param {import('./api.js').Watches} status
 */
export function activeCount({ active, counted }) {
  if (!counted && active === 0) return 'few or no active watches';
  return `${counted ? '' : 'about '}${plural(active, 'active watch', 'active watches')}`;
}

/** @param {import('./api.js').Watches} status */
function learningCount({ active, learning, complete }) {
  return complete ? amount(learning) : `about ${percent(learning / Math.max(1, active))}`;
}

export class WatchStatus {
  /** @type {import('./api.js').Watches} */
  #status = { active: 0, learning: 0, counted: true, complete: true, lag_seconds: 0, named: [] };
  #kept = { match: '', until: 0 };
  /** @type {Awaited<ReturnType<typeof probe>> | undefined} */
  #probed;

  get named() {
    return this.#status.named;
  }

  /**
   * @param {string} match
   * @param {AbortSignal} signal
   */
  async fetch(match, signal) {
    if (match === this.#kept.match && performance.now() < this.#kept.until) return;
    const status = await watches(match, signal);
    if (match || status.active > 0 || !status.complete) this.#probed = undefined;
    else if (now() - (this.#probed?.at ?? 0) > PROBE_INTERVAL_SECONDS)
      this.#probed = await probe(signal);
    const keptMs = status.complete ? KEPT_MS_PER_WATCH * status.active : MAX_KEPT_MS;
    this.#kept = { match, until: performance.now() + keptMs };
    this.#status = status;
  }

  warning() {
    return lagWarning(this.#status);
  }

  /**
   * What to show in place of an empty list.
   * @param {import('../incidents/filters.js').Filters} filters
   */
  verdict({ kinds, since, period }) {
    const { active, learning, complete } = this.#status;
    const which = `${kinds.length > 0 ? 'of that kind ' : ''}${period}`;
    const earlier =
      since !== '0' && html('a', { href: addressWith({ since: '0' }) }, 'Look further back.');
    if (this.warning())
      return state(
        'unsure',
        'Too far behind to say',
        `Nothing is listed ${which}, but the latest events have not been judged.`,
      );
    if (this.#probed) return inactive(this.#probed, earlier);
    if (!complete) {
      const estimate =
        active > 0
          ? `Of ${activeCount(this.#status)}, a random sample says that ${learningCount(this.#status)} are still learning, and cannot raise an alarm. `
          : 'There are too many watches to tell whether any of them matches. ';
      return state('unsure', `Nothing is listed ${which}`, [estimate, earlier]);
    }
    if (active === 0)
      return state('unsure', 'No active watch matches', [
        'Check the pattern; capitals matter. A watch with no recent events, as after a backfill, is not active. ',
        earlier,
      ]);
    if (learning === active) return state('learning', 'Still learning', LEARNING);
    const caveat =
      learning > 0 && `${amount(learning)} of ${amount(active)} watches cannot say yet. `;
    if (learning > CALM_LEARNING_SHARE * active)
      return state('learning', `Nothing unusual ${which}, but some watches are still learning`, [
        caveat,
        earlier,
      ]);
    return state('calm', `Nothing unusual ${which}`, [caveat, earlier]);
  }

  panel() {
    const { active, learning, named } = this.#status;
    const links = named.map(({ distribution: name, learning: isLearning }) => {
      const tag = isLearning && html('span', { class: 'tag' }, 'Learning');
      const link = html('a', { href: address('distribution', { name }) }, label(name), tag);
      return html('li', { 'data-key': name }, link);
    });
    const aside = html(
      'span',
      { class: 'note' },
      activeCount(this.#status),
      learning > 0 && `, ${learningCount(this.#status)} learning`,
    );
    const search = html('a', { href: address('distributions') }, 'Search the distributions');
    const rest =
      active > named.length &&
      html('p', { class: 'note rest' }, `These are ${named.length} of them. `, search, '.');
    const chips = html('ul', { class: 'chips' }, ...links);
    return links.length > 0 && panel('Watches', aside, chips, rest);
  }
}

/**
 * A watch with no recent events is not active, so the first few policies are read to find one.
 * @param {AbortSignal} signal
 */
async function probe(signal) {
  const { names, hasMore } = await findNames('distributions', '', PROBED_NAMES, signal);
  let watched;
  for (const name of names)
    if (!watched && (await policy(name, signal).catch(nullIf('not_found')))?.watch) watched = name;
  return { at: now(), first: names[0], watched, isAll: !hasMore };
}

/**
 * @param {Awaited<ReturnType<typeof probe>>} probed
 * @param {import('../ui/dom.js').Child} earlier
 */
function inactive({ first, watched, isAll }, earlier) {
  if (watched !== undefined) {
    const link = html('a', { href: address('distribution', { name: watched }) }, label(watched));
    const advice = [
      'No watched distribution, such as ',
      link,
      ', has had an event lately. ',
      earlier,
    ];
    return state('unsure', 'The watches are waiting for events', advice);
  }
  const purpose =
    'A watched distribution learns its normal, and its spikes, drops, silences and changes of mix are listed here. To watch one in steps of five minutes:';
  return state(
    'unsure',
    isAll ? 'Nothing is watched' : 'Nothing with recent events is watched',
    purpose,
    watchCommand(first ?? 'country'),
    first === undefined && command('incr', ['country', 'US']),
  );
}

/**
 * @param {'calm' | 'learning' | 'unsure'} tone
 * @param {Parameters<typeof empty>} content
 */
function state(tone, ...content) {
  return html('div', { class: `panel verdict ${tone}`, role: 'status' }, empty(...content));
}
