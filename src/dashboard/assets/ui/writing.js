// What the forms that change something have in common.

import { mayWrite } from '../shell/api.js';
import { poll } from '../shell/poll.js';
import { fill, html } from './dom.js';
import { errorAlert, tokenButton } from './states.js';

/**
 * Shows controls to someone who may write, and tells anyone else what is needed.
 * @param {string} what What they are for, as the subject of a sentence.
 * @param {AbortSignal} signal
 * @param {...Node} controls
 */
export function forWriters(what, signal, ...controls) {
  const element = html('div', { class: 'form' });
  async function step() {
    const needed = html('p', { class: 'needed' }, `${what} needs a token with the right to write.`);
    const isAllowed = await mayWrite(signal);
    element.classList.toggle('allowed', isAllowed);
    fill(element, ...(isAllowed ? controls : [needed, tokenButton()]));
  }
  poll({ step, failed: (error) => fill(element, errorAlert(error)), signal });
  return element;
}

/** Runs one change at a time, so that a double click makes one, and shows why it failed. */
export function submitter() {
  const problem = html('div', { class: 'outcome' });
  let isBusy = false;
  /** @param {() => Promise<unknown>} change */
  async function submit(change) {
    if (isBusy) return;
    isBusy = true;
    fill(problem, html('p', { class: 'note' }, 'Sending…'));
    try {
      await change();
      fill(problem);
    } catch (error) {
      fill(problem, errorAlert(error));
    } finally {
      isBusy = false;
    }
  }
  return { problem, submit };
}
