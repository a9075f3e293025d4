// An anomaly or an incident in words.

import { address } from '../shell/routes.js';
import { moment, now } from '../shell/time.js';
import { foldable, html } from '../ui/dom.js';
import { amount, duration, percent } from '../ui/format.js';

/** @typedef {import('./api.js').Anomaly} Anomaly */
/** @typedef {import('./api.js').Episode} Episode */

export const KINDS = { spike: 'Spike', drop: 'Drop', silence: 'Silence', mix: 'Mix' };
export const STATES = {
  current: 'Under way',
  unfinished: 'Under way when the events ended',
  ended: 'Ended',
};
const ENDS = { recovered: 'Ended', new_normal: 'Became the normal', unwatched: 'Last watched' };

/** @param {Anomaly} anomaly */
export function addressOf({ distribution, id }) {
  return address('distribution', { name: distribution, anomaly: id });
}

/** @param {Pick<Episode, 'kind'>} episode */
export function kindTag({ kind }) {
  return html('span', { class: `tag kind ${kind}` }, KINDS[kind]);
}

/** @param {number} value */
export function score(value) {
  return value < 100 ? value.toFixed(1) : amount(value);
}

/** @param {Episode} episode */
export function whatHappened({ kind, observed, expected }) {
  const [events, usual] = [
    `${amount(observed)} event${observed === 1 ? '' : 's'}`,
    amount(expected),
  ];
  if (kind === 'mix') return `${events}, in other shares than usual`;
  if (observed === 0) return `No events, against ${usual} expected`;
  if (expected < 1) return `${events}, against ${usual} expected`;
  const ratio = observed / expected;
  return `${events}, ${ratio < 1 ? `${percent(ratio)} of` : `${amount(ratio)}×`} the ${usual} expected`;
}

/**
 * Bins, each with its events against those that were expected.
 * @param {import('./api.js').Part[]} bins
 * @param {(count: number) => string} write
 */
export function partList(bins, write) {
  const parts = bins.map(({ bin, observed, expected }) => {
    const counts = html('span', { class: 'note' }, `${write(observed)} vs ${write(expected)}`);
    return html('li', { 'data-key': bin }, foldable(bin, 28), counts);
  });
  return html('ul', { class: 'parts', 'aria-label': 'Bins, observed against expected' }, ...parts);
}

/**
 * Whether it is under way, or how it ended.
 * @param {Episode} episode
 */
export function standing(episode) {
  return episode.to === null ? STATES[episode.state] : when(episode).start;
}

/** @param {Episode} episode */
export function when({ from, to, state, ended }) {
  if (state === 'unfinished')
    return { start: `From ${moment(from)}`, length: 'its end is not known' };
  return to === null
    ? { start: `Since ${moment(from)}`, length: `for ${duration(now() - from)}` }
    : {
        start: `${ENDS[ended ?? 'recovered']} ${duration(now() - to)} ago`,
        length: `${duration(to - from)} from ${moment(from)}`,
      };
}
