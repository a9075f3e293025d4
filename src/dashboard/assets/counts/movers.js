// Risers and fallers, against a distribution's own baseline or another distribution.

import * as api from '../shell/api.js';
import { latestOnly, poll } from '../shell/poll.js';
import { replaceQuery } from '../shell/routes.js';
import { DAY, parseDuration, writeDuration } from '../shell/time.js';
import { command } from '../ui/command.js';
import { dataTable } from '../ui/controls.js';
import { fill, foldable, html, panel, refill } from '../ui/dom.js';
import { amount, percent, rate } from '../ui/format.js';
import { picker } from '../ui/picker.js';
import { empty, errorAlert, loading } from '../ui/states.js';

const ROWS_PER_SIDE = 5;
/** In standard deviations. Under steady traffic about one bin in twenty exceeds it by chance. */
const NOTABLE_SURPRISE = 2;
const BASELINE_SLOWER_BY = 24;
const MAX_HALF_LIFE = 36_500 * DAY;

/**
 * @param {import('../shell/routes.js').Page} page
 * @param {string} name
 */
export function moversPanel({ query, signal }, name) {
  const body = html('div');
  const nextSignal = latestOnly(signal);
  /** @type {api.Policy | undefined} */
  let policy;
  let [to, binCount, shown] = [query.get('to') ?? '', 0, ''];
  // A comparison reads and sorts every bin of both sides, so large ones are polled less often.
  const intervalMs = () => Math.min(2000 + binCount / 4, 60_000);

  function restartPoll() {
    const wanted = JSON.stringify([
      to,
      policy?.half_life,
      policy?.baseline_half_life,
      policy?.decay,
    ]);
    if (!policy || wanted === shown) return;
    shown = wanted;
    const current = nextSignal();
    if (!to && !policy.baseline_half_life) return fill(body, noBaseline(name, policy));
    fill(body, loading());
    const step = async () =>
      refill(body, ...movers(await api.compare(name, to, ROWS_PER_SIDE, current)));
    poll({ step, failed: (error) => refill(body, errorAlert(error)), intervalMs, signal: current });
  }

  /** @param {string} other */
  function onChange(other) {
    to = other;
    replaceQuery('to', to || null);
    restartPoll();
  }

  /** @type {(latest: api.Policy, bins: number) => void} */
  const show = (latest, bins) => {
    [policy, binCount] = [latest, bins];
    restartPoll();
  };
  const field = { caption: 'Compare with', placeholder: 'its own baseline', value: to };
  const against = picker({ ...field, onChange, signal });
  return { element: panel('Risers and fallers', against.element, body), show };
}

/**
 * A baseline must forget more slowly than its distribution, so the advice depends on the policy.
 * @param {string} name
 * @param {api.Policy} policy
 */
function noBaseline(name, { half_life: halfLife, decay }) {
  const [title, other] = ['No baseline to compare with', 'Name another distribution above'];
  if (decay === 'linear')
    return empty(
      title,
      `${other}. One that follows goforget’s linear rule cannot have a baseline.`,
    );
  if (halfLife === 'never')
    return empty(
      title,
      `${other}. No copy can be slower than counts that never fade, so the other way is to make these counts fade, and keep those of all time in the baseline:`,
      command('policy', [name], { 'half-life': '1d', 'baseline-half-life': 'never' }),
    );
  const slower = Math.ceil(BASELINE_SLOWER_BY * parseDuration(halfLife));
  const baseline = slower <= MAX_HALF_LIFE ? writeDuration(slower) : 'never';
  const advice = `${other}, or keep a slower copy of this one:`;
  return empty(title, advice, command('policy', [name], { 'baseline-half-life': baseline }));
}

/** @param {api.Comparison} comparison */
function movers(comparison) {
  const {
    bins,
    divergence,
    capped,
    too_young: isYoung,
    rate: now,
    baseline_rate: usual,
  } = comparison;
  const risers = bins.filter(({ surprise }) => surprise >= NOTABLE_SURPRISE);
  const fallers = bins.filter(({ surprise }) => surprise <= -NOTABLE_SURPRISE).reverse();
  const rates =
    now !== undefined && usual !== undefined && `Events: ${rate(now)}, usually ${rate(usual)}. `;
  const summary = `Divergence: ${divergence.toFixed(3)} bits. Surprise is in standard deviations; under 2 is left out as noise.`;
  const youngNote =
    isYoung && ' A new baseline starts as a copy, and shows changes within one half-life.';
  const warning =
    capped &&
    ' The bin limit is nearly reached, which can fake some movers and hide others: raise max_bins.';
  return [
    html(
      'div',
      { class: 'movers' },
      side('Rising', risers, isYoung),
      side('Falling', fallers, isYoung),
    ),
    html('p', { class: 'note' }, rates, summary, youngNote, warning),
  ];
}

/**
 * @param {'Rising' | 'Falling'} title
 * @param {api.Departure[]} departures
 * @param {boolean} isYoung Whether the baseline is too like the distribution for a change to show.
 */
function side(title, departures, isYoung) {
  const rows = departures
    .slice(0, ROWS_PER_SIDE)
    .map(({ bin, p, baseline_p: usual, lift, surprise }) => ({
      key: bin,
      cells: [
        foldable(bin, 28),
        html('span', { class: 'note' }, percent(usual)),
        percent(p),
        usual > 0 ? `×${lift < 10 ? lift.toFixed(2) : amount(lift)}` : 'new',
        html('b', {}, `${surprise > 0 ? '+' : '−'}${amount(Math.abs(surprise))}`),
      ],
    }));
  const emptyNote = isYoung
    ? 'The baseline is too young to say.'
    : `Nothing is ${title.toLowerCase()} beyond chance.`;
  return html(
    'div',
    { class: title.toLowerCase() },
    dataTable(title, [title, 'Usual', 'Now', 'Lift', 'Surprise'], rows),
    rows.length === 0 && html('p', { class: 'note calm' }, emptyNote),
  );
}
