// The round values at which a chart's axes are labelled.

import { DAY, HOUR, MINUTE, day, timeOfDay } from '../shell/time.js';

const MAX_GRID_LINES = 5;
const INTERVALS = [
  ...[1, 2, 5, 10, 15, 30],
  ...[1, 2, 5, 10, 15, 30].map((minutes) => minutes * MINUTE),
  ...[1, 2, 3, 6, 12].map((hours) => hours * HOUR),
  ...[1, 2, 4, 7, 14, 30, 60, 120].map((days) => days * DAY),
];

/**
 * Round values from 0, of which the last is `highest` or more.
 * @param {number} maxValue
 */
export function valueTicks(maxValue) {
  const minStep = (maxValue || 1) / MAX_GRID_LINES;
  const unit = 10 ** Math.floor(Math.log10(minStep));
  const step = unit * ([1, 2, 5].find((times) => times * unit >= minStep) ?? 10);
  return Array.from({ length: Math.ceil((maxValue || 1) / step) + 1 }, (_, line) => line * step);
}

/**
 * Round times by the reader's clock. Midnight is labelled with its day.
 * @param {number} from
 * @param {number} to
 * @param {number} maxTicks
 */
export function timeTicks(from, to, maxTicks) {
  const interval = INTERVALS.find((one) => one * maxTicks >= to - from) ?? 365 * DAY;
  /** @param {number} time */
  const offset = (time) => MINUTE * new Date(1000 * time).getTimezoneOffset();
  const ticks = [];
  let local = Math.ceil((from - offset(from)) / interval) * interval;
  for (; local <= to - offset(to); local += interval) {
    const time = local + offset(local + offset(from));
    ticks.push({
      time,
      text: local % DAY === 0 ? day(time, false) : timeOfDay(time, interval < MINUTE),
    });
  }
  return ticks;
}
