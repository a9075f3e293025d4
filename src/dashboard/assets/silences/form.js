// The form for a silence. It shows what each pattern would silence before anything is sent.

import { debounceInput, latestOnly, poll } from '../shell/poll.js';
import { address } from '../shell/routes.js';
import { moment } from '../shell/time.js';
import { nameField } from '../ui/controls.js';
import { fill, html, label, refill } from '../ui/dom.js';
import { truncateMiddle } from '../ui/format.js';
import { sentence } from '../ui/states.js';
import { submitter } from '../ui/writing.js';
import { watches } from '../watch/api.js';
import { activeCount } from '../watch/status.js';
import { setSilence } from './api.js';

const EXAMPLES = 3;
const DURATION = { pattern: '\\s*\\d+[smhd]\\s*', title: 'Such as 30m, 4h or 3d', required: '' };

function newId() {
  const bytes = crypto.getRandomValues(new Uint8Array(6));
  return Array.from(bytes, (byte) => byte.toString(16).padStart(2, '0')).join('');
}

/**
 * @param {object} options
 * @param {string[]} options.patterns Each gets a field, and a silence unless that is emptied.
 * @param {boolean} [options.mayPlan] Whether it can begin later.
 * @param {() => unknown} options.onDone
 * @param {AbortSignal} options.signal
 */
export function silenceForm({ patterns, mayPlan = false, onDone, signal }) {
  const fields = patterns.map((pattern) => patternField(pattern, patterns.length === 1, signal));
  const start = html('input', { type: 'datetime-local' });
  const length = nameField('2h', DURATION);
  const comment = html('input', { dir: 'auto', placeholder: 'Maintenance, a sale, a holiday' });
  const { problem, submit } = submitter();
  const done = html('p', { class: 'outcome', role: 'status' });
  const form = html(
    'form',
    { class: 'form', 'aria-label': 'New silence' },
    ...fields.map(({ element }) => element),
    html(
      'div',
      { class: 'times' },
      mayPlan && html('label', {}, 'From (now if empty)', start),
      html('label', {}, 'For (30m, 4h, 3d)', length),
    ),
    html('label', {}, 'Reason', comment),
    html('p', { class: 'note' }, 'That time raises no alert, and is not learned.'),
    html('button', { class: 'primary' }, 'Silence'),
    problem,
    done,
  );
  // The ids last until all is done, so that trying again after a failure sets nothing twice.
  let id = newId();

  async function send() {
    const terms = {
      until: length.value.trim(),
      ...(start.value && { from: new Date(start.value).getTime() / 1000 }),
      ...(comment.value.trim() && { comment: comment.value.trim() }),
    };
    fill(done);
    let silence;
    for (const [index, { wanted }] of fields.entries())
      if (wanted()) silence = await setSilence(`${id}-${index}`, { match: wanted(), ...terms });
    if (!silence) throw new Error('give a name or a pattern to silence');
    id = newId();
    const list = !mayPlan && html('a', { href: address('silences') }, 'See or lift it.');
    fill(done, `Silenced until ${moment(silence.until)}. `, list);
    await onDone();
  }

  form.addEventListener('submit', (event) => {
    event.preventDefault();
    submit(send);
  });
  return form;
}

/**
 * @param {string} pattern
 * @param {boolean} isOnly
 * @param {AbortSignal} signal
 */
function patternField(pattern, isOnly, signal) {
  const input = nameField(pattern, isOnly ? { required: '', placeholder: 'link:*' } : {});
  const reach = html('p', { class: 'note reach' });
  const nextSignal = latestOnly(signal);
  // A name may itself have spaces round it, so only what someone has typed is trimmed.
  const wanted = () => (input.value === pattern ? pattern : input.value.trim());

  function preview() {
    const [match, current] = [wanted(), nextSignal()];
    if (!match) return refill(reach, isOnly ? 'A whole name, or a pattern with *.' : 'Left out.');
    async function step() {
      const status = await watches(match, current);
      const names = status.named.slice(0, EXAMPLES).flatMap(({ distribution }, index) => {
        const lead = status.active > EXAMPLES ? ', such as ' : ': ';
        return [index > 0 ? ', ' : lead, label(truncateMiddle(distribution, 40))];
      });
      const warning = /^\*+$/.test(match) && html('b', {}, 'This silences everything. ');
      refill(reach, warning, `It matches ${activeCount(status)}`, ...names);
    }
    /** @param {unknown} error */
    const failed = (error) => refill(reach, error instanceof Error && sentence(error.message));
    poll({ step, failed, signal: current });
  }

  debounceInput(input, preview, signal);
  preview();
  return { element: html('div', {}, html('label', {}, 'Names', input), reach), wanted };
}
