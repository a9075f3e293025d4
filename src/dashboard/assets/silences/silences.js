// The silences that are in force, planned and over, and a form for a new one.

import { nullIf } from '../shell/api.js';
import { latestOnly, poll } from '../shell/poll.js';
import { now, period, zone } from '../shell/time.js';
import { fill, foldable, heading, html, label, panel, refill } from '../ui/dom.js';
import { duration } from '../ui/format.js';
import { empty, errorAlert, loading } from '../ui/states.js';
import { forWriters, submitter } from '../ui/writing.js';
import { liftSilence, silences } from './api.js';
import { silenceForm } from './form.js';

/** @typedef {import('./api.js').Silence} Silence */

const POLL_INTERVAL_MS = 3000;
const STATES = { current: 'In force', planned: 'Planned', over: 'Over' };
const PURPOSE =
  'A silence is for maintenance, a sale or a holiday. Its incidents are still listed, but not sent.';

/** @param {import('../shell/routes.js').Page} page */
export function showSilences({ root, signal }) {
  const lists = html('div', { class: 'content' }, loading());
  const { problem, submit } = submitter();
  const form = silenceForm({ patterns: [''], mayPlan: true, onDone: startPolling, signal });
  const editor = panel('New silence', null, forWriters('Setting or lifting one', signal, form));
  const both = html('div', { class: 'overview silences' }, lists, editor);
  fill(root, heading('Silences'), problem, both);
  const nextSignal = latestOnly(signal);

  lists.addEventListener('click', ({ target }) => {
    if (!(target instanceof HTMLButtonElement && target.matches('.lift'))) return;
    // Someone else may have lifted it first.
    submit(() => liftSilence(target.value).catch(nullIf('not_found')).then(startPolling));
  });

  function startPolling() {
    const current = nextSignal();
    async function step() {
      const groups = Map.groupBy(await silences(current), ({ state }) => STATES[state]);
      groups.get(STATES.over)?.sort((a, b) => b.until - a.until);
      const panels = Object.values(STATES).map((title) => {
        const rows = groups.get(title)?.map(row);
        return rows && panel(title, null, html('ul', {}, ...rows));
      });
      const isQuiet = !groups.has(STATES.current) && !groups.has(STATES.planned);
      const none =
        isQuiet && html('div', { class: 'panel' }, empty('Nothing is silenced', PURPOSE));
      refill(lists, none, ...panels);
    }
    /** @param {unknown} error */
    const failed = (error) => refill(lists, errorAlert(error));
    poll({ step, failed, intervalMs: () => POLL_INTERVAL_MS, signal: current });
  }
  startPolling();
}

/** @param {Silence} silence */
function row({ id, match, from, until, comment, state }) {
  const left = state === 'current' && `, for another ${duration(until - now())}`;
  const words = html(
    'div',
    {},
    html('h3', {}, foldable(match)),
    html('p', { class: 'note' }, `${period(from, until)} ${zone(until)}`, left),
    comment && html('p', {}, label(comment)),
  );
  const attributes = { type: 'button', class: 'lift', value: id, 'aria-label': `Lift ${match}` };
  return html(
    'li',
    { 'data-key': id },
    words,
    state !== 'over' && html('button', attributes, 'Lift'),
  );
}
