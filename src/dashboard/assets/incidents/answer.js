// Answering an incident: a verdict, or a silence. Everyone who opens it sees what was said.

import { moment } from '../shell/time.js';
import { silenceForm } from '../silences/form.js';
import { button } from '../ui/controls.js';
import { fill, html, label, panel, refill } from '../ui/dom.js';
import { forWriters, submitter } from '../ui/writing.js';
import * as api from './api.js';
import { VERDICTS } from './text.js';

/** @type {[api.Verdict, string][]} */
const MEANINGS = [
  ['seen', 'Someone has it.'],
  ['real', 'The like is always reported.'],
  ['expected', 'It ends, and the like is normal from now on.'],
];

/**
 * @param {string} id
 * @param {AbortSignal} signal
 * @param {(incident: api.Incident) => void} onChange Gets the incident as it is after an answer.
 */
export function answerPanel(id, signal, onChange) {
  /** @type {api.Incident | undefined} */
  let latest;
  const said = html('div', { class: 'said', role: 'status' });
  const comment = html('input', { dir: 'auto', placeholder: 'Who has it, or what it was' });
  const { problem, submit } = submitter();
  const confirmation = html('div', { class: 'confirmation' });

  /** @param {api.Verdict} verdict */
  function give(verdict) {
    fill(confirmation);
    submit(async () => {
      // A new verdict would erase the comment, so one that has none of its own repeats it.
      const text = comment.value.trim() || (latest?.comment ?? null);
      const incident = await api.giveVerdict(id, verdict, text);
      comment.value = '';
      if (!signal.aborted) onChange(incident);
    });
  }

  /** This verdict teaches the watches to keep quiet, so a slip of the finger must not give it. */
  function confirmExpected() {
    const yes = button('Yes, it is expected', () => give('expected'), { class: 'primary' });
    const no = button('Cancel', () => fill(confirmation));
    const question = html('p', {}, 'End it, and stop reporting the like in these distributions?');
    fill(confirmation, question, yes, no);
    yes.focus();
  }

  const choices = MEANINGS.map(([verdict, meaning]) => {
    const act = verdict === 'expected' ? confirmExpected : () => give(verdict);
    const look = { class: verdict === 'seen' ? 'primary' : '' };
    const press = button(`Mark ${verdict}`, act, look);
    return html('li', {}, press, html('span', { class: 'note' }, meaning));
  });

  const silence = html('details', {}, html('summary', {}, 'Silence it…'));
  // The form is made when it is first opened, since it counts the watches that it would silence.
  silence.addEventListener('toggle', () => {
    if (!latest || silence.childElementCount > 1) return;
    const { distributions, names, families } = latest;
    const patterns = distributions > 1 ? families : [names];
    const onDone = async () => onChange(await api.incident(id, signal));
    silence.append(silenceForm({ patterns, onDone, signal }));
  });

  const controls = forWriters(
    'Answering an incident',
    signal,
    html('label', {}, 'Comment', comment),
    html('ul', { class: 'verdicts' }, ...choices),
    confirmation,
    problem,
    silence,
  );
  const element = panel('Answer', null, said, controls);
  element.classList.add('answer');

  /** @param {api.Incident} incident */
  function show(incident) {
    latest = incident;
    const { verdict, verdictAt, comment: text, silenced } = incident;
    const given = verdict && `${VERDICTS[verdict]}, as of ${moment(verdictAt ?? 0)}`;
    refill(
      said,
      given ? html('b', {}, given) : html('span', { class: 'note' }, 'It has no verdict yet.'),
      text && html('p', {}, label(text)),
      silenced && html('p', {}, 'It is in a silence, so no alert is sent.'),
    );
  }
  return { element, show };
}
