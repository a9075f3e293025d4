// What an empty list of anomalies means. It is good news only if something is watched, has
// finished learning, and has been judged up to now.

import { list, nullIf, policy } from '../shell/api.js';
import { address, addressWith } from '../shell/routes.js';
import { now } from '../shell/time.js';
import { command } from '../ui/command.js';
import { html, label, panel } from '../ui/dom.js';
import { amount, duration, plural } from '../ui/format.js';
import { caution, empty } from '../ui/states.js';
import { watches } from './api.js';

/** Workers are usually a fraction of a second behind, and a few seconds when many steps end at once. */
const NOTABLE_LAG_SECONDS = 10;
const PROBED_NAMES = 12;
const PROBE_INTERVAL_SECONDS = 15;

export const LEARNING =
  'A watch raises no alarm until it has learned its normal, which takes 48 steps or 6 hours, whichever is less, and at least 8 steps with events.';

/** @param {import('./api.js').Watches} status */
export function lagWarning({ lag_seconds: lag }) {
  const advice = 'Anomalies are listed that much late. If this lasts, add instances.';
  return lag >= NOTABLE_LAG_SECONDS && caution(`The workers are ${duration(lag)} behind`, advice);
}

/** @param {string} name */
export function watchCommand(name) {
  return command('policy', [name], { watch: '5m' });
}

export class WatchStatus {
  /** @type {import('./api.js').Watches} */
  #status = { active: 0, lag_seconds: 0, sample: [], complete: true };
  /** @type {Awaited<ReturnType<typeof probe>> | undefined} */
  #probed;

  get sample() {
    return this.#status.sample;
  }

  /**
   * @param {string} match
   * @param {AbortSignal} signal
   */
  async fetch(match, signal) {
    const status = await watches(match, signal);
    // `active` counts a deleted watch for a moment longer, so without a filter the sample decides.
    if (match ? status.active > 0 : status.sample.length > 0) this.#probed = undefined;
    else if (now() - (this.#probed?.at ?? 0) > PROBE_INTERVAL_SECONDS)
      this.#probed = await probe(signal);
    this.#status = status;
  }

  warning() {
    return lagWarning(this.#status);
  }

  /**
   * What to show in place of an empty list.
   * @param {import('./anomaly-filters.js').Filters} filters
   */
  verdict({ match, kinds, since, period }) {
    const { sample, complete } = this.#status;
    const learning = sample.filter((watch) => watch.learning).length;
    const earlier =
      since !== '0' && html('a', { href: addressWith({ since: '0' }) }, 'Look further back.');
    if (this.warning())
      return state(
        'unsure',
        'Too far behind to say',
        `No anomaly is listed ${period}, but the latest events have not been judged.`,
      );
    if (this.#probed) return inactive(this.#probed, earlier);
    if (match && sample.length === 0) {
      const [title, advice] = complete
        ? [
            'No active watch matches',
            'Check the pattern; capitals matter. A watch with no recent events, as after a backfill, is not active. ',
          ]
        : [
            'No anomaly matches',
            'There are too many watches to tell whether any matches the pattern. ',
          ];
      return state('unsure', title, [advice, earlier]);
    }
    if (learning > 0 && learning === sample.length)
      return state('learning', 'Still learning', [
        !complete && `So are all ${learning} watches of a sample. `,
        LEARNING,
      ]);
    const title = `Nothing unusual${kinds.length > 0 ? ' of that kind' : ''} ${period}`;
    const caveat =
      learning > 0 &&
      `${learning} of ${sample.length} ${complete ? '' : 'sampled '}watches cannot say yet. `;
    return state('calm', title, [caveat, earlier]);
  }

  panel() {
    const { active, sample, complete } = this.#status;
    const links = sample.map(({ distribution: name, learning }) =>
      html(
        'li',
        { 'data-key': name },
        html(
          'a',
          { href: address('distribution', { name }) },
          label(name),
          learning && html('span', { class: 'tag' }, 'Learning'),
        ),
      ),
    );
    const isAll = complete && sample.length === active;
    const count = isAll
      ? plural(active, 'watch', 'watches')
      : `${sample.length} of ${amount(active)}`;
    const aside = html('span', { class: 'note' }, count);
    return (
      links.length > 0 && panel('Active watches', aside, html('ul', { class: 'chips' }, ...links))
    );
  }
}

/**
 * A watch with no recent events is not active, so the first few policies are read to find one.
 * @param {AbortSignal} signal
 */
async function probe(signal) {
  const { names, cursor } = await list(
    'distributions',
    { prefix: '', limit: PROBED_NAMES },
    signal,
  );
  let watched;
  for (const name of names)
    if (!watched && (await policy(name, signal).catch(nullIf('not_found')))?.watch) watched = name;
  return { at: now(), first: names[0], watched, isAll: !cursor };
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
