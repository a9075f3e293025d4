// Draws a watch's steps against what was expected, for the large chart and the small ones.
// An episode is the span of time that an anomaly covers, which the charts shade.

import { linePath, scales } from '../charts/plot.js';
import { now } from '../shell/time.js';
import { svg } from '../ui/dom.js';

/** @typedef {import('./api.js').Anomaly} Anomaly */
/** @typedef {import('./api.js').History} History */
/** @typedef {import('./api.js').Step} Step */

/** A band that is wider than this many times the counts is cut off, or it would flatten them. */
const MAX_BAND_RATIO = 2;
const SMALL_BOX = { left: 2, top: 3, right: 238, bottom: 53 };
const MIN_EPISODE_WIDTH = 3;
/** A shorter time without events is not worth a notice. */
const [MIN_LULL_STEPS, MIN_LULL_SECONDS] = [2, 60];

/**
 * The charts are of events in one step, so a row that sums several is drawn at their mean.
 * @param {History} history
 * @param {Step} row
 * @param {number} value
 */
function perStep({ step }, { length }, value) {
  return (value * step) / length;
}

/** @param {History} history */
export function axisMaximum(history) {
  /** @param {(step: Step) => number} valueOf */
  const highest = (valueOf) =>
    Math.max(...history.steps.map((step) => perStep(history, step, valueOf(step))));
  const counts = highest(({ observed, expected }) => Math.max(observed, expected));
  const band = highest(({ high }) => high);
  return Math.max(1, counts, Math.min(band, MAX_BAND_RATIO * counts));
}

/**
 * Whether a step is still taking events, so that a low count means nothing yet.
 * @param {Step} step
 */
export function isOpen({ at, length }) {
  return at + length > now();
}

/** @param {History} history */
export function endOf({ steps }) {
  const last = steps.at(-1);
  return last ? last.at + last.length : 0;
}

/**
 * The time without events that has lasted until now, if it is long enough to mention.
 * @param {History} history Its latest steps.
 */
export function lullOf({ step: length, steps }) {
  const [first, last] = [steps[0], steps.at(-1)];
  if (!first || !last) return undefined;
  const busy = steps.findLast(({ observed }) => observed > 0);
  const since = busy ? busy.at + busy.length : first.at;
  const longAgo = now() - Math.max(MIN_LULL_STEPS * length, MIN_LULL_SECONDS);
  if (since > longAgo) return undefined;
  return { since, isStartKnown: Boolean(busy), isJudged: last.at + length > longAgo };
}

/**
 * @param {History} history
 * @param {Anomaly[]} anomalies Each is shaded.
 * @param {Anomaly | undefined} chosen It stands out, and its first bin gets a line.
 * @param {import('../charts/plot.js').Scales} scale
 */
export function stepMarks(history, anomalies, chosen, { x, y, top, bottom }) {
  const { steps } = history;
  const runs = contiguousRuns(history);
  /** A step is a point, and a sum of steps a flat stretch. @type {(step: Step, value: number) => [number, number][]} */
  const points = (step, value) => {
    const { at, length } = step;
    const times = length > history.step ? [at, at + length] : [at + length / 2];
    return times.map((time) => [x(time), y(perStep(history, step, value))]);
  };
  /** @type {(name: string, valueOf: (step: Step) => number | undefined) => SVGElement} */
  const line = (name, valueOf) => {
    const pointsOf = (/** @type {Step} */ step) => {
      const value = valueOf(step);
      return value === undefined ? undefined : points(step, value);
    };
    const paths = runs.map((run) => linePath(run.flatMap(pointsOf)));
    return svg('path', { class: name, d: paths.join('') });
  };
  const band = runs.map((run) => {
    const highs = run.flatMap((step) => points(step, step.high));
    return `${linePath([...highs, ...run.flatMap((step) => points(step, step.low)).reverse()])}Z`;
  });
  const [start, end] = [steps[0]?.at ?? 0, endOf(history)];
  const episodes = anomalies
    .filter(({ from, to }) => from < end && (to ?? end) > start)
    .map(({ id, kind, from, to }) => {
      const width = Math.max(MIN_EPISODE_WIDTH, x(to ?? end) - x(from));
      const classes = `episode ${kind}${id === chosen?.id ? ' chosen' : ''}`;
      return svg('rect', { class: classes, x: x(from), width, y: top, height: bottom - top });
    });

  /** @param {Step} step */
  const isClosed = (step) => !isOpen(step);
  const [last, before] = runs.at(-1)?.toReversed() ?? [];
  const open = last && !isClosed(last) ? last : undefined;
  // A line down to a step that is still filling would look like a drop.
  const rise = open && before && open.observed >= before.observed ? [before, open] : [];
  const bin = explainingBin(history, chosen);
  const binLines =
    bin === undefined
      ? []
      : [
          line(`explaining at-most ${chosen?.kind}`, (step) =>
            isClosed(step) ? (countOf(bin, step) ?? maxUnlistedCount(step)) : undefined,
          ),
          line(`explaining ${chosen?.kind}`, (step) =>
            isClosed(step) ? countOf(bin, step) : undefined,
          ),
        ];
  return [
    svg('g', {}, ...episodes),
    svg('path', { class: 'band', d: band.join('') }),
    line('expected', (step) => step.expected),
    svg('g', {}, ...binLines),
    line('observed', (step) => (isClosed(step) ? step.observed : undefined)),
    line('observed open', (step) => (rise.includes(step) ? step.observed : undefined)),
    line('observed so-far', (step) => (step === open ? step.observed : undefined)),
  ];
}

/**
 * The bin that explains the most of an anomaly, unless its line would be that of the total.
 * @param {History} history
 * @param {Anomaly | undefined} anomaly
 */
export function explainingBin(history, anomaly) {
  const { steps } = history;
  const hasSeveral = steps.some(({ bins }) => bins.length > 1);
  const [first, end] = [steps[0]?.at ?? 0, endOf(history)];
  const isInView = anomaly && anomaly.from < end && (anomaly.to ?? Infinity) > first;
  return isInView && hasSeveral && anomaly.kind !== 'silence' ? anomaly.bins[0]?.bin : undefined;
}

/**
 * Whether all of these steps came after an anomaly, so that they show nothing of it.
 * @param {History} history
 * @param {Anomaly} anomaly
 */
export function startsAfter({ steps }, { to }) {
  return (steps[0]?.at ?? Infinity) >= (to ?? Infinity);
}

/**
 * A chart with no axes, for a row of a list.
 * @param {History} history
 * @param {Anomaly} anomaly
 */
export function smallChart(history, anomaly) {
  const from = history.steps[0]?.at ?? 0;
  const ranges = { from, to: endOf(history), ceiling: axisMaximum(history) };
  // Only a change of mix needs a bin's line. The other kinds show in the total.
  const chosen = anomaly.kind === 'mix' ? anomaly : { ...anomaly, bins: [] };
  return svg(
    'svg',
    { viewBox: '0 0 240 56', preserveAspectRatio: 'none', 'aria-hidden': 'true' },
    ...stepMarks(history, [anomaly], chosen, scales(ranges, SMALL_BOX)),
  );
}

/**
 * A bin's events in a step. A step lists only its largest bins, so this may be undefined.
 * @param {string} name
 * @param {Step} step
 */
function countOf(name, { bins }) {
  return bins.find(({ bin }) => bin === name)?.observed;
}

/**
 * An upper bound on the events of any bin that a step does not list.
 * @param {Step} step
 */
function maxUnlistedCount({ observed, bins }) {
  const counts = bins.map((bin) => bin.observed);
  return Math.min(
    counts.reduce((left, count) => left - count, observed),
    ...counts,
  );
}

/**
 * An outage leaves steps out, and no line may be drawn across it.
 * @param {History} history
 */
function contiguousRuns({ steps }) {
  /** @type {Step[][]} */
  const runs = [];
  for (const [index, step] of steps.entries()) {
    const before = steps[index - 1];
    if (!before || before.at + before.length !== step.at) runs.push([]);
    runs.at(-1)?.push(step);
  }
  return runs;
}
