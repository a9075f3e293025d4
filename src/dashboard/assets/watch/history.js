// A watched distribution's steps against their expected band, with its episodes marked.

import { Plot } from '../charts/plot.js';
import { latestOnly, poll } from '../shell/poll.js';
import { currentRoute, pushQuery } from '../shell/routes.js';
import { DAY, moment, now, period, writeDuration } from '../shell/time.js';
import { button, lazyDetails, toggleGroup } from '../ui/controls.js';
import { html, panel, refill } from '../ui/dom.js';
import { duration } from '../ui/format.js';
import { caution, empty, errorAlert, loading } from '../ui/states.js';
import { drawingOf, legend, stepTable } from './history-figures.js';
import { spansOf, stepFetcher, windowOf } from './history-window.js';
import { LEARNING } from './status.js';
import { lullOf, startsAfter } from './steps.js';

/** @typedef {import('./api.js').Anomaly} Anomaly */
/** @typedef {import('./api.js').History} History */

export class HistoryPanel {
  #spans = toggleGroup('Length', (span) => this.#go({ ...this.#window, span: Number(span) }));
  #earlier = button('‹', () => this.#move(-1), { 'aria-label': 'Earlier' });
  #later = button('›', () => this.#move(1), { 'aria-label': 'Later' });
  #latest = button('Latest', () => this.#go({ span: this.#window.span }));
  #yesterday = button('Yesterday', () => this.#goBack(DAY));
  #lastWeek = button('Last week', () => this.#goBack(7 * DAY));
  #notices = html('div', {}, loading());
  #legend = html('div', { class: 'legend note' });
  #table = lazyDetails('These steps as a table', () => [this.#history && stepTable(this.#history)]);
  #explanation = html('p', { class: 'note' }, EXPLANATION);
  #plot;
  #watch;
  #fetchSteps;
  #nextSignal;
  /** @type {import('./history-window.js').Window} */
  #window = { span: 0 };
  /** @type {History | undefined} */
  #history;
  /** @type {Anomaly[]} */
  #anomalies = [];
  /** @type {Anomaly | undefined} */
  #chosen;
  /** @type {Anomaly | undefined} */
  #asked;

  /**
   * @param {string} name
   * @param {import('./history-window.js').Watch} watch
   * @param {AbortSignal} signal
   */
  constructor(name, watch, signal) {
    this.#plot = new Plot('Events in each step', signal);
    this.#watch = watch;
    this.#fetchSteps = stepFetcher(name);
    this.#nextSignal = latestOnly(signal);
    const moves = html('div', { class: 'switch', role: 'group', 'aria-label': 'Move in time' });
    this.#lastWeek.hidden = watch.reach <= 7 * DAY;
    moves.append(this.#earlier, this.#later, this.#lastWeek, this.#yesterday, this.#latest);
    const tools = html('div', { class: 'tools' }, this.#spans.element, moves);
    const parts = [this.#notices, this.#legend, this.#plot.element, this.#explanation];
    this.element = panel('History', tools, ...parts, this.#table.element);
  }

  /**
   * The first call starts the chart, since an anomaly that was asked for decides what it shows.
   * @param {Anomaly[]} anomalies
   * @param {Anomaly | undefined} chosen
   * @param {boolean} isAsked Whether the page is about the chosen one.
   */
  mark(anomalies, chosen, isAsked) {
    [this.#anomalies, this.#chosen] = [anomalies, chosen];
    this.#asked = isAsked ? chosen : undefined;
    if (this.#window.span) this.#show();
    else this.#load(windowOf(currentRoute().query, this.#watch, this.#asked));
  }

  /** @param {number} direction */
  #move(direction) {
    const { span, until } = this.#window;
    const last = this.#history?.steps.at(-1);
    const end = until ?? (last ? last.at + last.length : now());
    const next = Math.round(end + (direction * span) / 2);
    this.#go(next < now() && (until || direction < 0) ? { span, until: next } : { span });
  }

  /** @param {number} seconds How long before now the window is to end. */
  #goBack(seconds) {
    const { step } = this.#watch;
    this.#go({ span: this.#window.span, until: Math.ceil((now() - seconds) / step) * step });
  }

  /** @param {import('./history-window.js').Window} window */
  #go(window) {
    pushQuery({ span: writeDuration(window.span), until: window.until?.toString() ?? null });
    this.#load(window);
  }

  /** @param {import('./history-window.js').Window} window */
  #load(window) {
    this.#window = window;
    this.#spans.show(
      spansOf(this.#watch).map((span) => [String(span), writeDuration(span)]),
      [String(window.span)],
    );
    this.#latest.setAttribute('aria-pressed', String(!window.until));
    const signal = this.#nextSignal();
    poll({
      step: async () => {
        this.#history = await this.#fetchSteps(window, signal);
        this.#show();
      },
      failed: (error) => refill(this.#notices, errorAlert(error)),
      intervalMs: () => (window.until ? 30_000 : 2000 + (5 * window.span) / this.#watch.step),
      signal,
    });
  }

  #show() {
    const history = this.#history;
    if (!history) return;
    const { span, until } = this.#window;
    const asked = this.#asked;
    const drawing = drawingOf(history, this.#anomalies, this.#chosen, asked);
    const lull = until ? undefined : lullOf(history);
    // The axis goes on to the present, so that a line that has stopped is seen to stop.
    if (drawing && lull && now() - drawing.to < span) drawing.to = Math.max(drawing.to, now());
    const kept = `Under its keep_history, this history reaches back ${duration(this.#watch.reach)}.`;
    const none = until
      ? empty(`No steps are kept from ${period(until - span, until)}`, kept)
      : empty('No steps yet', 'The watch starts at the next event.');
    // A window that reaches back to the anomaly would have its steps, if they were kept.
    const isLost = asked?.to && asked.to > (until ?? now()) - span && startsAfter(history, asked);
    const cautions = [
      lull && lullNotice(lull),
      history.learning && caution('Still learning', LEARNING),
      Boolean(isLost) && caution('The steps of this anomaly are no longer kept', kept),
    ];
    refill(this.#notices, ...(drawing ? cautions : [none]));
    refill(this.#legend, ...(drawing ? legend(history, this.#chosen) : []));
    this.#plot.show(drawing);
    this.#explanation.hidden = this.#table.element.hidden = !drawing;
    this.#table.update();
  }
}

/** @param {NonNullable<ReturnType<typeof lullOf>>} lull */
function lullNotice({ since, isStartKnown, isJudged }) {
  const title = `No events for ${isStartKnown ? '' : 'at least '}${duration(now() - since)}`;
  const last = isStartKnown && `The last step with any ended at ${moment(since)}. `;
  return caution(title, last, !isJudged && 'The watch judges nothing more until others come.');
}

const EXPLANATION =
  'The expected count is the watch’s forecast for a step, from the level and the daily and weekly cycle that it has learned. One step outside the band raises an alarm. So can several inside it, or a change of mix.';
