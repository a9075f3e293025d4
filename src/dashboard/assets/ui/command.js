// Commands that the page suggests. Each works as it stands, when pasted into a shell.

import { html } from './dom.js';

const DEFAULT_URL = 'http://127.0.0.1:8080';
/** These are escaped, because a terminal acts on some when they are pasted and hides the others. */
const INVISIBLE = /[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/u;

/**
 * A client command, aimed at the server that this page came from.
 * @param {string} verb Such as `catalog load`.
 * @param {string[]} operands
 * @param {Record<string, string>} [flags] Without their dashes.
 */
export function command(verb, operands, flags = {}) {
  // No argument can hold a NUL. A shell would cut it there, and the command would hit another name.
  if ([...operands, ...Object.values(flags)].some((text) => text.includes('\0'))) return null;
  const url = new URL('.', location.href).href.slice(0, -1);
  const options = Object.entries({ ...flags, ...(url !== DEFAULT_URL && { url }) }).flatMap(
    ([flag, value]) => (value.startsWith('-') ? [`--${flag}=${value}`] : [`--${flag}`, value]),
  );
  const looksLikeFlag = operands.some((operand) => operand.startsWith('-'));
  const rest = looksLikeFlag ? [...options, '--', ...operands] : [...operands, ...options];
  const words = rest.flatMap((word) => [' ', html('bdi', {}, quoted(word))]);
  return html('code', {}, `forgettable ${verb}`, ...words);
}

/** @param {string} word */
function quoted(word) {
  if (/^[\w:./@-]+$/.test(word)) return word;
  if (!INVISIBLE.test(word)) return `'${word.replaceAll("'", "'\\''")}'`;
  const escaped = Array.from(word, (character) => {
    if (!INVISIBLE.test(character)) return character.replace(/['\\]/, '\\$&');
    const bytes = [...new TextEncoder().encode(character)];
    return bytes.map((byte) => `\\${byte.toString(8).padStart(3, '0')}`).join('');
  });
  return `$'${escaped.join('')}'`;
}
