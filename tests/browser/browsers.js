// How Chromium and Firefox are launched.

import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';

import { chromium, firefox } from 'playwright-core';

function findProgram(variable, ...names) {
  const dirs = process.env.PATH.split(delimiter);
  const places = names.flatMap((name) => dirs.map((dir) => join(dir, name)));
  const found = process.env[variable] ?? places.find((place) => existsSync(place));
  assert.ok(found, `no ${names[0]} is on PATH; install it, or set ${variable}`);
  return found;
}

function firefoxOptions(colorScheme) {
  return {
    // This channel drives an ordinary Firefox, through WebDriver BiDi. Playwright is held at 1.64,
    // since later ones send a command for the colour scheme that Firefox ESR 153 does not know.
    channel: 'moz-firefox',
    executablePath: findProgram('FIREFOX', 'firefox-esr', 'firefox'),
    firefoxUserPrefs: {
      'ui.systemUsesDarkTheme': Number(colorScheme === 'dark'),
      // All tabs share one content process, which saves starting one for each.
      'fission.autostart': false,
      'dom.ipc.processCount': 1,
      'dom.ipc.keepProcessesAlive.web': 1,
      'dom.ipc.processPrelaunch.enabled': false,
    },
  };
}

/** A Firefox that other processes can use, given its `wsEndpoint()` in SHARED_FIREFOX. */
export function launchSharedFirefox() {
  return firefox.launchServer({ ...firefoxOptions('light'), host: '127.0.0.1' });
}

export function launchFirefox(colorScheme) {
  const shared = process.env.SHARED_FIREFOX;
  if (shared && colorScheme === 'light') return firefox.connect(shared);
  return firefox.launch(firefoxOptions(colorScheme));
}

export function launchChromium() {
  return chromium.launch({
    // The headless shell builds no browser window, so a new tab takes half the CPU time.
    executablePath: findProgram('CHROMIUM', 'chromium-headless-shell', 'chromium'),
    args: ['--disable-gpu', '--disable-quic'],
  });
}
