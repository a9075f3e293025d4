// An incident as a row of the list.

import { incidentAddress } from '../shell/routes.js';
import { html, label } from '../ui/dom.js';
import { amount, plural, truncateMiddle } from '../ui/format.js';
import { KINDS, kindTag, partList, score, whatHappened, when } from '../watch/anomaly-text.js';
import { smallChart, startsAfter } from '../watch/steps.js';
import { marks, titleOf } from './text.js';

const BINS_IN_ROW = 3;
const COMMENT_LENGTH = 120;

/**
 * @param {import('./api.js').Incident} incident
 * @param {import('../watch/api.js').Anomaly | undefined} charted The member that stands for it.
 * @param {import('../watch/api.js').History | undefined} history That member's steps.
 */
export function row(incident, charted, history) {
  const { id, kind, distributions, bins, verdict, comment, silenced, routine } = incident;
  const { start, length } = when(incident);
  const link = html(
    'a',
    { href: incidentAddress(id) },
    html('span', { class: 'unseen' }, `${KINDS[kind]} in `),
    label(titleOf(incident)),
  );
  const size = distributions > 1 && html('b', {}, `${plural(distributions, 'distribution')}: `);
  const chart =
    charted &&
    history &&
    (startsAfter(history, charted) ? 'Its steps are no longer kept' : smallChart(history, charted));
  const isAnswered = silenced || routine || verdict !== null;
  return html(
    'li',
    { class: `incident ${kind}${isAnswered ? ' answered' : ''}`, 'data-key': id },
    html('p', { class: 'score' }, html('b', {}, score(incident.score)), html('small', {}, 'score')),
    html('h3', {}, kindTag(incident), link),
    html(
      'div',
      { class: 'what' },
      html('p', {}, size, whatHappened(incident)),
      partList(bins.slice(0, BINS_IN_ROW), amount),
      isAnswered &&
        html(
          'p',
          { class: 'tags' },
          ...marks(incident),
          comment && label(truncateMiddle(comment, COMMENT_LENGTH)),
        ),
    ),
    html('p', { class: 'when' }, html('span', {}, start), html('span', { class: 'note' }, length)),
    html('div', { class: 'small-chart note' }, chart),
  );
}
