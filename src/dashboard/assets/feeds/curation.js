// Blocking and pinning an item, for every viewer.

import { nullIf, send } from '../shell/api.js';
import { button } from '../ui/controls.js';
import { html, panel, refill } from '../ui/dom.js';
import { caution } from '../ui/states.js';
import { forWriters, submitter } from '../ui/writing.js';
import * as feeds from './api.js';

/**
 * @typedef {object} Standing
 * @property {boolean} exists Whether the catalog holds the item. A pin can outlive it.
 * @property {boolean} isBlocked
 * @property {feeds.Pin[]} pins All those of the catalog's policy.
 * @property {boolean} isPinDead
 */

/**
 * @param {string} name
 * @param {string} id
 * @param {AbortSignal} signal
 * @param {() => void} onChange
 */
export function curationPanel(name, id, signal, onChange) {
  const { problem, submit } = submitter();
  /** @param {() => Promise<unknown>} change */
  const apply = (change) => submit(() => change().then(onChange));
  let [isBlocked, isPinned, isSlotChosen] = [false, false, false];

  /** @param {number | null} slot Null to unpin it. */
  async function setPin(slot) {
    // The policy takes its pins as a whole, so they are read afresh, to keep a colleague's.
    const others = feeds.pinsOf(await feeds.policy(name, signal)).filter((pin) => pin.id !== id);
    const pin = slot === null ? others : [...others, { id, slot }];
    await send('PUT', ['catalogs', name, 'policy'], { pin: pin.length > 0 ? pin : null });
  }

  const path = ['catalogs', name, 'blocks', id];
  // Someone else may have lifted the block first.
  const unblock = () => send('DELETE', path).catch(nullIf('not_found'));
  const block = button('Block', () => apply(isBlocked ? unblock : () => send('PUT', path)));
  const slot = html('input', { type: 'number', min: 1, required: '' });
  slot.addEventListener('input', () => (isSlotChosen = true));
  const caption = html('label', {}, 'Slot', slot);
  const pin = html('button', {}, 'Pin');
  const form = html('form', { class: 'pinning' }, caption, pin, block);
  form.addEventListener('submit', (event) => {
    event.preventDefault();
    apply(() => setPin(isPinned ? null : slot.valueAsNumber));
  });

  const state = html('div', { class: 'curated', role: 'status' });
  const controls = forWriters('Blocking or pinning', signal, form, problem);
  const aside = html('span', { class: 'note' }, 'for every viewer');
  const element = panel('Block or pin', aside, state, controls);

  /** @param {Standing} standing */
  function show(standing) {
    const own = standing.pins.find((one) => one.id === id);
    [isBlocked, isPinned] = [standing.isBlocked, Boolean(own)];
    refill(block, isBlocked ? 'Unblock' : 'Block');
    refill(pin, isPinned ? 'Unpin' : 'Pin');
    block.hidden = !standing.exists;
    caption.hidden = slot.disabled = isPinned;
    if (!isSlotChosen) slot.valueAsNumber = firstFreeSlot(standing.pins);
    refill(state, ...standingInWords(standing, own));
  }
  return { element, show };
}

/** @param {feeds.Pin[]} pins */
function firstFreeSlot(pins) {
  let slot = 1;
  while (pins.some((pin) => pin.slot === slot)) slot += 1;
  return slot;
}

/**
 * @param {Standing} standing
 * @param {feeds.Pin | undefined} pin
 */
function standingInWords({ exists, isBlocked, isPinDead }, pin) {
  const say = (/** @type {string} */ text) => html('p', {}, text);
  const blocked = isBlocked && say('No feed has it until it is unblocked.');
  if (!pin) return [blocked || say('It is neither blocked nor pinned.')];
  if (isPinDead) {
    let cause = 'its score or its times rule it out, or a filter or cap of the policy does';
    if (isBlocked) cause = 'the item is blocked';
    if (!exists) cause = 'the catalog does not hold the item';
    return [caution('This pin has no effect', `Slot ${pin.slot} goes to another, as ${cause}.`)];
  }
  const reach = pin.slot > 1 ? 'every page that is long enough' : 'every page';
  return [say(`It has slot ${pin.slot} of ${reach}, unless the viewer has had it already.`)];
}
