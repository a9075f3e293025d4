// A watched distribution's steps against their expected band, with its episodes marked.

import { Plot } from '../charts/plot.js';
import { latestOnly, poll } from '../shell/poll.js';
import { currentRoute, pushQuery } from '../shell/routes.js';
import { DAY, moment, now, period, writeDuration, zone } from '../shell/time.js';
import { button, dataTable, definitionList, lazyDetails, toggleGroup } from '../ui/controls.js';
import { foldable, html, panel, refill } from '../ui/dom.js';
import { brief, duration, exact } from '../ui/format.js';
import { caution, empty, errorAlert, loading } from '../ui/states.js';
import { partList, score } from './anomaly-text.js';
import { spansOf, stepFetcher, windowOf } from './history-window.js';
import { LEARNING } from './status.js';
import { axisMaximum, explainingBin, isOpen, lullOf, startsAfter, stepMarks } from './steps.js';

/** @typedef {import('./api.js').Anomaly} Anomaly */
/** @typedef {import('./api.js').History} History */
/** @typedef {import('./api.js').Step} Step */

/** A young watch's few steps are not stretched over the whole chart. */
const MIN_WIDTH_IN_STEPS = 12;

export class HistoryPanel {
  #spans = toggleGroup('Length', (span) => this.#go({ ...this.#window, span: Number(span) }));
  #earlier = button('‹', () => this.#move(-1), { 'aria-label': 'Earlier' });
  #later = button('›', () => this.#move(1), { 'aria-label': 'Later' });
  #latest = button('Latest', () => this.#go({ span: this.#window.span }));
  #yesterday = button('Yesterday', () => this.#goBack(DAY));
  #lastWeek = button('A week ago', () => this.#goBack(7 * DAY));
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
    this.#lastWeek.hidden = watch.kept <= 7 * DAY;
    moves.append(this.#earlier, this.#later, this.#lastWeek, this.#yesterday, this.#latest);
    const tools = html('div', { class: 'tools' }, this.#spans.element, moves);
    const parts = [this.#notices, this.#legend, this.#plot.element, this.#explanation];
    this.element = panel('History', tools, ...parts, this.#table.element);
  }

  /**
   * The first call starts the chart, since an anomaly that was asked for decides what it shows.
   * @param {Anomaly[]} anomalies
   * @param {Anomaly | undefined} chosen
   */
  mark(anomalies, chosen) {
    [this.#anomalies, this.#chosen] = [anomalies, chosen];
    const { query } = currentRoute();
    if (this.#window.span) this.#show();
    else this.#load(windowOf(query, this.#watch, query.has('anomaly') ? chosen : undefined));
  }

  /** @param {number} direction */
  #move(direction) {
    const { span, until } = this.#window;
    const last = this.#history?.steps.at(-1);
    const end = until ?? (last ? last.at + this.#watch.step : now());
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
    const asked = currentRoute().query.has('anomaly') ? this.#chosen : undefined;
    const drawing = drawingOf(history, this.#anomalies, this.#chosen, asked);
    const lull = until ? undefined : lullOf(history);
    // The axis goes on to the present, so that a line that has stopped is seen to stop.
    if (drawing && lull && now() - drawing.to < span) drawing.to = Math.max(drawing.to, now());
    const kept = `This distribution keeps the latest ${duration(this.#watch.kept)}, as its keep_history says.`;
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

/**
 * @param {History} history
 * @param {Anomaly[]} anomalies
 * @param {Anomaly | undefined} chosen
 * @param {Anomaly | undefined} episode The chosen one, if the address asks for it.
 * @returns {import('../charts/plot.js').Drawing | undefined}
 */
function drawingOf(history, anomalies, chosen, episode) {
  const { step: length, steps } = history;
  const [first, last] = [steps[0], steps.at(-1)];
  if (!first || !last) return undefined;
  const to = last.at + length;
  // The cursor starts on the worst step of an episode that was asked for, if that is in view.
  const inEpisode = steps.filter(
    ({ at }) => episode && at >= episode.from && at < (episode.to ?? to),
  );
  // Otherwise it starts on the latest step that is closed, or is already above its band.
  const latest = steps.findLast((step) => !isOpen(history, step) || step.observed > step.high);
  const worst = inEpisode.toSorted((a, b) => b.score - a.score)[0] ?? latest ?? last;
  return {
    from: Math.min(first.at, to - MIN_WIDTH_IN_STEPS * length),
    to,
    maxValue: axisMaximum(history),
    tick: brief,
    marks: (scales) => stepMarks(history, anomalies, chosen, scales),
    stops: steps.map(({ at }) => at + length / 2),
    defaultStop: steps.indexOf(worst),
    describe: (index) => describe(history, steps[index] ?? last),
  };
}

/**
 * @param {History} history
 * @param {Step} step
 */
function describe(history, step) {
  const time = period(step.at, step.at + history.step);
  const values = {
    [isOpen(history, step) ? 'So far' : 'Observed']: exact(step.observed),
    Expected: exact(step.expected),
    Band: bandOf(step),
    Score: score(step.score),
  };
  return {
    spoken: [time, ...Object.entries(values).map((pair) => pair.join(' '))].join('; '),
    shown: [definitionList('step', { Step: time, ...values }), partList(step.bins, exact)],
  };
}

/** @param {Step} step */
function bandOf({ low, high }) {
  return `${exact(low)} to ${exact(high)}`;
}

/**
 * @param {History} history
 * @param {Anomaly | undefined} chosen
 */
function legend(history, chosen) {
  /** @type {(classes: string, ...words: import('../ui/dom.js').Child[]) => HTMLElement} */
  const key = (classes, ...words) =>
    html('span', { class: `key ${classes}` }, html('span', {}, ...words));
  const [bin, first, last] = [
    explainingBin(history, chosen),
    history.steps[0],
    history.steps.at(-1),
  ];
  const end = (last?.at ?? 0) + history.step;
  return [
    key('observed', `Events in ${duration(history.step)}`),
    key('band', 'Expected, with its band'),
    bin !== undefined &&
      key(`explaining ${chosen?.kind}`, 'Bin ', foldable(bin, 28), ' (faint: at most)'),
    html('span', { class: 'range' }, `${period(first?.at ?? 0, end)} ${zone(end)}`),
  ];
}

/** @param {History} history */
function stepTable(history) {
  const rows = history.steps.toReversed().map((step) => ({
    key: String(step.at),
    class: step.score >= 1 ? 'alarming' : '',
    cells: [
      `${moment(step.at)}${isOpen(history, step) ? ' (open)' : ''}`,
      exact(step.observed),
      exact(step.expected),
      bandOf(step),
      score(step.score),
    ],
  }));
  return dataTable('Steps', ['Start', 'Observed', 'Expected', 'Band', 'Score'], rows);
}
