// What the panel of a history shows of its steps: the chart, its legend, and the table.

import { moment, period, zone } from '../shell/time.js';
import { dataTable, definitionList } from '../ui/controls.js';
import { foldable, html } from '../ui/dom.js';
import { brief, duration, exact } from '../ui/format.js';
import { partList, score } from './anomaly-text.js';
import { axisMaximum, endOf, explainingBin, isOpen, stepMarks } from './steps.js';

/** @typedef {import('./api.js').Anomaly} Anomaly */
/** @typedef {import('./api.js').History} History */
/** @typedef {import('./api.js').Step} Step */

/** A young watch's few steps are not stretched over the whole chart. */
const MIN_WIDTH_IN_STEPS = 12;

/**
 * @param {History} history
 * @param {Anomaly[]} anomalies
 * @param {Anomaly | undefined} chosen
 * @param {Anomaly | undefined} episode The chosen one, if the page is about it.
 * @returns {import('../charts/plot.js').Drawing | undefined}
 */
export function drawingOf(history, anomalies, chosen, episode) {
  const { step: length, steps } = history;
  const [first, last] = [steps[0], steps.at(-1)];
  if (!first || !last) return undefined;
  const to = last.at + last.length;
  // The cursor starts on the worst step of an episode that was asked for, if that is in view.
  const inEpisode = steps.filter(
    (step) => episode && step.at + step.length > episode.from && step.at < (episode.to ?? to),
  );
  // Otherwise it starts on the latest step that is closed, or is already above its band.
  const latest = steps.findLast((step) => !isOpen(step) || step.observed > step.high);
  const worst = inEpisode.toSorted((a, b) => b.score - a.score)[0] ?? latest ?? last;
  return {
    from: Math.min(first.at, to - MIN_WIDTH_IN_STEPS * length),
    to,
    maxValue: axisMaximum(history),
    tick: brief,
    marks: (scales) => stepMarks(history, anomalies, chosen, scales),
    stops: steps.map((step) => step.at + step.length / 2),
    defaultStop: steps.indexOf(worst),
    describe: (index) => describe(history, steps[index] ?? last),
  };
}

/**
 * @param {History} history
 * @param {Step} step
 */
function describe(history, step) {
  const time = period(step.at, step.at + step.length);
  const values = {
    [isOpen(step) ? 'So far' : 'Observed']: exact(step.observed),
    Expected: exact(step.expected),
    Band: bandOf(step),
    Score: score(step.score),
  };
  const term = step.length > history.step ? 'Sum of steps' : 'Step';
  return {
    spoken: [time, ...Object.entries(values).map((pair) => pair.join(' '))].join('; '),
    shown: [definitionList('step', { [term]: time, ...values }), partList(step.bins, exact)],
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
export function legend(history, chosen) {
  /** @type {(classes: string, ...words: import('../ui/dom.js').Child[]) => HTMLElement} */
  const key = (classes, ...words) =>
    html('span', { class: `key ${classes}` }, html('span', {}, ...words));
  const [bin, first] = [explainingBin(history, chosen), history.steps[0]];
  const end = endOf(history);
  const coarse = history.steps.find(({ length }) => length > history.step);
  return [
    key(
      'observed',
      `Events in ${duration(history.step)}`,
      coarse && ` (flat: the mean over ${duration(coarse.length)})`,
    ),
    key('band', 'Expected, with its band'),
    bin !== undefined &&
      key(`explaining ${chosen?.kind}`, 'Bin ', foldable(bin, 28), ' (faint: at most)'),
    html('span', { class: 'range' }, `${period(first?.at ?? 0, end)} ${zone(end)}`),
  ];
}

/** @param {History} history */
export function stepTable(history) {
  const rows = history.steps.toReversed().map((step) => ({
    key: String(step.at),
    class: step.score >= 1 ? 'alarming' : '',
    cells: [
      step.length > history.step
        ? period(step.at, step.at + step.length)
        : `${moment(step.at)}${isOpen(step) ? ' (open)' : ''}`,
      exact(step.observed),
      exact(step.expected),
      bandOf(step),
      score(step.score),
    ],
  }));
  return dataTable('Steps', ['Start', 'Observed', 'Expected', 'Band', 'Score'], rows);
}
