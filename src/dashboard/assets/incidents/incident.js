// One incident: what happened and why, the answer to it, and its members.

import { barsAgainst } from '../charts/bars.js';
import { hasCode, nullIf, policy } from '../shell/api.js';
import { latestOnly, poll } from '../shell/poll.js';
import { address } from '../shell/routes.js';
import { moment, now, zone } from '../shell/time.js';
import { definitionList } from '../ui/controls.js';
import { fill, heading, html, label, panel, refill } from '../ui/dom.js';
import { amount, duration } from '../ui/format.js';
import { caution, empty, errorAlert, loading, syntheticTag } from '../ui/states.js';
import { addressOf, kindTag, score, standing, whatHappened } from '../watch/anomaly-text.js';
import { watchOf } from '../watch/history-window.js';
import { HistoryPanel } from '../watch/history.js';
import * as api from './api.js';
import { answerPanel } from './answer.js';
import { membersPanel } from './members.js';
import { cause, marks, titleOf } from './text.js';

const POLL_INTERVAL_MS = 3000;
const ROUTINE =
  'Other distributions of its family have the like on most days, so it raises no alert.';
const NEW_NORMAL =
  'It lasted until it became the new normal. The chart shows whether it recovered.';

/**
 * @param {import('../shell/routes.js').Page} page
 * @param {string} id
 */
export function showIncident(page, id) {
  const { root, signal } = page;
  const [head, errorBox] = [heading('Incident'), html('div', {}, loading())];
  const [account, chart] = [html('div', { class: 'account' }), html('div')];
  const answer = answerPanel(id, signal, (incident) => {
    show(incident);
    // A poll that is under way may have been answered before the change.
    startPolling();
  });
  const members = membersPanel(page, id);
  const top = html('div', { class: 'overview' }, panel('What happened', null, account));
  top.append(answer.element);
  const content = html('div', { class: 'content', hidden: '' }, top, chart, members.element);
  fill(root, head, errorBox, content);

  const nextSignal = latestOnly(signal);
  /** The chart stays with the member that was highest at first. @type {{id: string, panel?: HistoryPanel} | undefined} */
  let charted;

  /** @param {api.Incident} incident */
  function show(incident) {
    const tags = [kindTag(incident), ...marks(incident), syntheticTag(incident.names)];
    refill(head, ...heading(titleOf(incident), ...tags).children);
    refill(account, ...accountOf(incident));
    account.className = `account ${incident.kind}`;
    answer.show(incident);
    fill(errorBox);
    content.hidden = false;
  }

  /**
   * @param {api.Incident} incident
   * @param {AbortSignal} current
   */
  async function showChart({ anomalies, distributions }, current) {
    const member = anomalies.find((one) => !charted || one.id === charted.id);
    if (!member) return;
    if (!charted) {
      const name = member.distribution;
      const found = await policy(name, current).catch(nullIf('not_found'));
      charted = { id: member.id };
      if (!found?.watch) return;
      charted.panel = new HistoryPanel(name, watchOf(found), signal);
      const link = html('a', { href: addressOf(member) }, label(name));
      const words = distributions > 1 ? 'One of its highest members: ' : 'Its distribution: ';
      charted.panel.element.firstChild?.after(html('p', { class: 'charted' }, words, link));
      fill(chart, charted.panel.element);
    }
    charted.panel?.mark([member], member, true);
  }

  /** @param {unknown} error */
  function failed(error) {
    const list = html('a', { href: address('') }, 'See the others.');
    const advice =
      'It was withdrawn when late events came, is too old, or is outside your token’s names. ';
    const isMissing = hasCode(error, 'not_found');
    refill(errorBox, isMissing ? empty('No such incident', [advice, list]) : errorAlert(error));
    content.hidden = true;
  }

  function startPolling() {
    const current = nextSignal();
    async function step() {
      const incident = await api.incident(id, current);
      show(incident);
      members.update();
      await showChart(incident, current);
    }
    poll({ step, failed, intervalMs: () => POLL_INTERVAL_MS, signal: current });
  }
  startPolling();
}

/** @param {api.Incident} incident */
function accountOf(incident) {
  const { state, from, to, distributions, bins, ended, verdict, routine } = incident;
  return [
    html('p', { class: `standing ${state}` }, standing(incident)),
    html('p', { class: 'lead' }, whatHappened(incident)),
    definitionList('facts', {
      Started: `${moment(from)} ${zone(from)}`,
      [to === null ? 'So far' : 'Lasted']: state !== 'unfinished' && duration((to ?? now()) - from),
      Distributions: amount(distributions),
      Score: score(incident.score),
    }),
    ended === 'new_normal' && verdict !== 'expected' && caution('It may not be over', NEW_NORMAL),
    routine && caution('It is routine', ROUTINE),
    html('h3', {}, 'Cause'),
    html('p', { class: 'cause' }, ...cause(incident)),
    bins.length > 0 && barsAgainst('The bins that explain it', bins),
    distributions > 1 &&
      html('p', { class: 'note' }, 'An event counts once for each distribution that has it.'),
  ];
}
