// What is shown in place of data. Each state says what to do next.

import { Problem, session } from './api.js';
import { heading, html } from './dom.js';

/** @type {Record<string, [string, string]>} */
const PROBLEMS = {
  unreachable: ['The server is not answering', 'Check that forgettable serve is running.'],
  unavailable: ['The server cannot serve this now', 'Check Redis, and the log of the server.'],
  not_found: ['Not found', 'Check the name, or search for another.'],
};

export function loading() {
  return html('p', { class: 'loading' }, 'Loading…');
}

/**
 * @param {string} title
 * @param {string} advice
 * @param {...string} commands
 */
export function empty(title, advice, ...commands) {
  const lines = commands.map((command) => html('code', {}, command));
  return html(
    'div',
    { class: 'empty' },
    html('strong', {}, title),
    html('p', {}, advice),
    ...lines,
  );
}

/**
 * @param {unknown} error
 * @param {() => void} [retry] Left out where the page tries again by itself.
 */
export function problem(error, retry) {
  const [title, advice] = PROBLEMS[error instanceof Problem ? error.code : ''] ?? [
    'That failed',
    '',
  ];
  const cause = error instanceof Error ? error.message : String(error);
  const text = `${cause.charAt(0).toUpperCase()}${cause.slice(1)}. ${advice}`;
  const button = retry && html('button', { type: 'button' }, 'Try again');
  button?.addEventListener('click', () => retry?.());
  const words = html(
    'p',
    {},
    html('strong', {}, title),
    text,
    !retry && ' This page keeps trying.',
  );
  return html('div', { class: 'problem', role: 'alert' }, words, button);
}

/**
 * A name as one word of a suggested command. One that a shell could misread is not shown.
 * @param {string} name
 */
export function shellWord(name) {
  return /^\w[\w:./@-]*$/.test(name) ? name : 'NAME';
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

export function tokenPrompt() {
  const input = html('input', {
    type: 'password',
    required: '',
    autocomplete: 'off',
    pattern: '\\s*[!-~]+\\s*',
    title: 'Printable ASCII, with no spaces',
  });
  const refusal = 'The server does not know that token. Try another.';
  const form = html(
    'form',
    { class: 'panel token' },
    heading('This server needs a token'),
    html('p', {}, 'Enter its read token or its write token. It is kept until you close this tab.'),
    session.token && html('p', { class: 'problem', role: 'alert' }, refusal),
    html('label', {}, 'Token', input),
    html('button', { class: 'primary' }, 'Continue'),
  );
  form.addEventListener('submit', (event) => {
    event.preventDefault();
    session.token = input.value.trim();
  });
  return form;
}
