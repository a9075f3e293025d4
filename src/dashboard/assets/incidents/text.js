// An incident in words.

import { html, label } from '../ui/dom.js';
import { percent, truncateMiddle } from '../ui/format.js';

/** @typedef {import('./api.js').Incident} Incident */

export const VERDICTS = { seen: 'Seen', expected: 'Expected', real: 'Real' };
/** A bin is named as the cause if it has this much of the change, and moved this much further than the rest. */
const [CAUSE_SHARE, CAUSE_RATIO] = [0.5, 1.5];

/**
 * Its one name, or the patterns of its families, which say more than the `*` that they may share.
 * @param {Incident} incident
 */
export function titleOf({ distributions, names, families }) {
  return distributions > 1 && families.length > 1 ? families.join(', ') : names;
}

/**
 * What has been said or done about it.
 * @param {Incident} incident
 */
export function marks({ verdict, silenced, routine }) {
  return [
    verdict && html('span', { class: `tag mark ${verdict}` }, VERDICTS[verdict]),
    silenced && html('span', { class: 'tag mark plain' }, 'Silenced'),
    routine && html('span', { class: 'tag mark plain' }, 'Routine'),
  ];
}

/**
 * A sentence on the bin that explains it. The largest bin has the most of any change, so it is
 * named only if it also moved further than the others.
 * @param {Incident} incident
 * @returns {import('../ui/dom.js').Child[]}
 */
export function cause({ kind, observed, expected, bins: [first] }) {
  if (!first) return ['No bin stands out.'];
  const name = html('b', {}, label(truncateMiddle(first.bin, 60)));
  if (kind === 'mix') {
    const [usual, now] = [first.expected / expected || 0, first.observed / observed || 0];
    return [name, ` has ${percent(now)} of the events, where ${percent(usual)} is usual.`];
  }
  const change = kind === 'spike' ? 'gain' : 'loss';
  const share = (first.observed - first.expected) / (observed - expected);
  const own = (first.observed + 1) / (first.expected + 1);
  const rest = (observed - first.observed + 1) / (Math.max(0, expected - first.expected) + 1);
  const lead = kind === 'spike' ? own / rest : rest / own;
  if (kind === 'silence') return ['Every bin stopped.'];
  return share >= CAUSE_SHARE && lead >= CAUSE_RATIO
    ? [name, ` is ${share >= 0.9995 ? 'all' : percent(share)} of the ${change}.`]
    : [`No one bin explains the ${change}.`];
}
