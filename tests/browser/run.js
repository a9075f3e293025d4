// Runs the tests in Chromium and then in Firefox, or in the one that DASHBOARD_BROWSER names.
// Arguments choose the files of tests; without any, all are run.
//
// Chromium runs every test. Firefox runs those with `@firefox` in their name: a smoke test of each
// page, and those whose result can depend on the engine, such as layout, text direction, focus,
// input events, history, URLs and the Content-Security-Policy.

import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync, readdirSync } from 'node:fs';
import { text } from 'node:stream/consumers';

import { launchSharedFirefox } from './browsers.js';

const FIREFOX_TAG = '@firefox';
/** The tests spend much of their time waiting for polls, so this exceeds a small machine's cores. */
const CHROMIUM_CONCURRENCY = 4;
const FIREFOX_INSTANCES = 2;

const named = process.argv.slice(2);
const files =
  named.length > 0 ? named : readdirSync('.').filter((name) => name.endsWith('.test.js'));

/** Runs `node --test`. Its report is printed in one piece, so that concurrent ones do not mix. */
async function runTests(title, args, env) {
  const child = spawn(process.execPath, ['--test', '--test-reporter=spec', ...args], {
    env: { ...process.env, ...env },
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  const [report, [status]] = await Promise.all([text(child.stdout), once(child, 'exit')]);
  console.log(`${title}:\n${report}`);
  if (status !== 0) process.exitCode = 1;
}

function inChromium() {
  const args = [`--test-concurrency=${CHROMIUM_CONCURRENCY}`, ...files];
  return runTests('In Chromium', args, { DASHBOARD_BROWSER: 'chromium' });
}

/**
 * Firefox takes longer to start than most files take to run, so files share an instance. They take
 * turns, because only one of its windows can have the focus.
 */
async function drainInFirefox(queue) {
  const browser = await launchSharedFirefox();
  const env = { DASHBOARD_BROWSER: 'firefox', SHARED_FIREFOX: browser.wsEndpoint() };
  while (queue.length > 0) {
    const file = queue.shift();
    await runTests(`In Firefox, ${file}`, [`--test-name-pattern=${FIREFOX_TAG}`, file], env);
  }
  await browser.close();
}

function inFirefox() {
  const queue = files.filter((file) => readFileSync(file, 'utf8').includes(FIREFOX_TAG));
  const instances = Math.min(FIREFOX_INSTANCES, queue.length);
  return Promise.all(Array.from({ length: instances }, () => drainInFirefox(queue)));
}

const RUNS = { chromium: inChromium, firefox: inFirefox };
const only = process.env.DASHBOARD_BROWSER;
assert.ok(!only || only in RUNS, 'DASHBOARD_BROWSER must be chromium or firefox');
for (const browser of only ? [only] : Object.keys(RUNS)) await RUNS[browser]();
if (process.exitCode) console.log('Some tests failed. Their reports are above, marked with ✖.');
