// The anomalies of an incident, the highest first.

import { patternOf } from '../shell/names.js';
import { debounceInput, latestOnly, poll } from '../shell/poll.js';
import { replaceQuery, rowsIn } from '../shell/routes.js';
import { moment } from '../shell/time.js';
import { button, dataTable, nameField } from '../ui/controls.js';
import { html, label, panel, refill } from '../ui/dom.js';
import { amount, plural } from '../ui/format.js';
import { steadyRanking } from '../ui/order.js';
import { errorAlert, loading } from '../ui/states.js';
import { addressOf, kindTag, score } from '../watch/anomaly-text.js';
import { anomalies } from '../watch/api.js';

/** @typedef {import('../watch/api.js').Anomaly} Anomaly */

const [FIRST_ROWS, PAGE_ROWS, MAX_ROWS] = [20, 100, 1000];
/** An incident can have a hundred thousand members, so a large one is read less often. */
const [KEPT_MS_PER_MEMBER, MAX_KEPT_MS] = [10, 30_000];
const COLUMNS = ['Distribution', 'Observed', 'Expected', 'Ended', 'Own score'];
const rank = steadyRanking();

/**
 * @param {import('../shell/routes.js').Page} page
 * @param {string} id
 */
export function membersPanel({ query, signal }, id) {
  const input = nameField(query.get('match') ?? '', {
    type: 'search',
    'aria-label': 'Find a member',
    placeholder: 'Find a member',
    hidden: '',
  });
  const [body, count] = [html('div', {}, loading()), html('span', { class: 'note' })];
  const more = button('Show more', () => reload(limit + PAGE_ROWS), { hidden: '' });
  const nextSignal = latestOnly(signal);
  let limit = rowsIn(query, FIRST_ROWS, MAX_ROWS);
  let keptUntil = 0;
  let current = nextSignal();

  async function step() {
    const match = patternOf(input.value);
    const wanted = { incident: id, limit: String(limit), ...(match && { match }) };
    const { total, anomalies: found } = await anomalies(wanted, current);
    keptUntil = performance.now() + Math.min(KEPT_MS_PER_MEMBER * total, MAX_KEPT_MS);
    const listed = rank(found);
    const none = html('p', { class: 'note' }, 'None matches. Capitals matter.');
    refill(body, listed.length > 0 ? dataTable('Members', COLUMNS, listed.map(row)) : none);
    const all = plural(total, 'anomaly', 'anomalies');
    refill(count, listed.length < total ? `The highest ${amount(listed.length)} of ${all}` : all);
    input.hidden &&= !match && total <= FIRST_ROWS;
    more.hidden = listed.length >= total || limit >= MAX_ROWS;
  }

  /** @param {number} rows */
  function reload(rows) {
    limit = Math.min(rows, MAX_ROWS);
    replaceQuery('rows', limit > FIRST_ROWS ? String(limit) : null);
    replaceQuery('match', input.value || null);
    current = nextSignal();
    // A slow read must not be cut short by the next update.
    keptUntil = performance.now() + MAX_KEPT_MS;
    poll({ step, failed: (error) => refill(body, errorAlert(error)), signal: current });
  }

  debounceInput(input, () => reload(FIRST_ROWS), signal);
  const element = panel('Members', input, body, html('div', { class: 'more' }, count, more));
  element.classList.add('members');
  return { element, update: () => performance.now() >= keptUntil && reload(limit) };
}

/** @param {Anomaly} anomaly */
function row(anomaly) {
  const { id, distribution, observed, expected, state, to, silenced } = anomaly;
  const name = html(
    'span',
    { class: 'tags' },
    kindTag(anomaly),
    html('a', { href: addressOf(anomaly) }, label(distribution)),
    silenced && html('span', { class: 'tag plain' }, 'Silenced'),
  );
  const end = to === null ? (state === 'current' ? 'not yet' : 'unknown') : moment(to);
  return { key: id, cells: [name, amount(observed), amount(expected), end, score(anomaly.score)] };
}
