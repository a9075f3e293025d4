// What is shown in place of data. Each state says what to do next.

import { ApiError, DENIED, session } from '../shell/api.js';
import { button } from './controls.js';
import { heading, html } from './dom.js';

/** @typedef {import('./dom.js').Child} Child */

/** @type {Record<string, [string, string]>} */
const ERROR_TEXTS = {
  unreachable: ['The server is not answering', 'Check that forgettable serve is running.'],
  unavailable: ['The server cannot serve this now', 'Check Redis, and the log of the server.'],
  invalid_input: ['The server refused that', ''],
  unauthorized: ['This needs a token', ''],
  forbidden: ['This is not allowed', ''],
  not_found: ['Not found', 'Check the name, or search for another.'],
};

export function loading() {
  return html('p', { class: 'loading' }, 'Loading…');
}

/**
 * @param {string} title
 * @param {Child | Child[]} advice
 * @param {...Child} commands Each from `command`.
 */
export function empty(title, advice, ...commands) {
  const words = html('p', {}, ...[advice].flat());
  return html('div', { class: 'empty' }, html('strong', {}, title), words, ...commands);
}

/**
 * A warning about what is shown beside it.
 * @param {string} title
 * @param {...Child} words
 */
export function caution(title, ...words) {
  return html('p', { class: 'caution' }, html('strong', {}, title), ...words);
}

/**
 * A message of the server's, as a sentence. It quotes users' text, which has its own direction.
 * @param {string} message
 */
export function sentence(message) {
  const text = `${message.charAt(0).toUpperCase()}${message.slice(1).replace(/\.?$/, '.')}`;
  const parts = text
    .split(/"((?:[^"\\]|\\.)*)"/)
    .flatMap((part, index) => (index % 2 ? ['“', html('bdi', {}, part), '”'] : [part]));
  return html('span', {}, ...parts);
}

/** @param {unknown} error */
export function errorAlert(error) {
  const code = error instanceof ApiError ? error.code : '';
  const [title, advice] = ERROR_TEXTS[code] ?? ['That failed', ''];
  const cause = sentence(error instanceof Error ? error.message : String(error));
  const words = html('p', {}, html('strong', {}, title), cause, ` ${advice}`);
  const remedy = DENIED.includes(code) && tokenButton();
  return html('div', { class: 'problem', role: 'alert' }, words, remedy);
}

export function tokenButton() {
  const text = session.token ? 'Use another token' : 'Enter a token';
  return button(text, () => session.dispatchEvent(new Event('wanted')));
}

/**
 * Whether a name is one of the demo's.
 * @param {string} name
 */
export function isSynthetic(name) {
  return name.startsWith('synthetic:');
}

/** @param {string} name */
export function syntheticTag(name) {
  return isSynthetic(name) && html('span', { class: 'tag' }, 'Synthetic data');
}

/** @param {boolean} wasRefused Whether the server has just refused a request. */
export function tokenPrompt(wasRefused) {
  const input = html('input', {
    type: 'password',
    required: '',
    autocomplete: 'off',
    pattern: '\\s*[!-~]+\\s*',
    title: 'Printable ASCII, with no spaces',
  });
  const refusal = 'The server does not know that token. Try another.';
  const rights =
    'Counts and incidents need the right to read, and a viewer’s feed the right to feed. Verdicts, silences, blocks, pins and a viewer’s record need the right to write. The token is kept until you close this tab.';
  const form = html(
    'form',
    { class: 'panel token' },
    heading(wasRefused ? 'This server needs a token' : 'Enter a token'),
    html('p', {}, rights),
    wasRefused && session.token && html('p', { class: 'problem', role: 'alert' }, refusal),
    html('label', {}, 'Token', input),
    html('button', { class: 'primary' }, 'Continue'),
  );
  form.addEventListener('submit', (event) => {
    event.preventDefault();
    session.token = input.value.trim();
  });
  return form;
}
