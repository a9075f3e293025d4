// A real browser for a file of tests: Chromium, or Firefox if DASHBOARD_BROWSER says so.

import assert from 'node:assert/strict';
import { after } from 'node:test';
import { setTimeout as pause } from 'node:timers/promises';

import { launchChromium, launchFirefox } from './browsers.js';

export { assertAccessible } from './accessibility.js';
export { assertFits, assertReadingOrder, assertTouchable } from './layout.js';
export { proxyFor, serverFor } from './server.js';

/** For a hang, not for speed. */
const PATIENCE_MS = Number(process.env.DASHBOARD_PATIENCE_MS ?? 90_000);

export const HOSTILE = '<img src=x onerror="document.title=1">';
export const PHONE = { viewport: { width: 340, height: 700 }, hasTouch: true };

const LAUNCHERS = { chromium: launchChromium, firefox: launchFirefox };
const BROWSER = process.env.DASHBOARD_BROWSER ?? 'chromium';
const launch = LAUNCHERS[BROWSER];
assert.ok(launch, 'DASHBOARD_BROWSER must be chromium or firefox');
/** The browsers launched so far, by colour scheme, which Firefox takes only at its start. */
const browsers = {};
after(() => Promise.all(Object.values(browsers).map((browser) => browser.close())));

/**
 * A new tab at `url`. The test fails if the page throws, breaks its Content-Security-Policy, or
 * asks for anything outside the address that it was served from.
 */
export async function open(t, url, { prepare, ...options } = {}) {
  const scheme = options.colorScheme ?? 'light';
  const browser = (browsers[scheme] ??= await launch(scheme));
  const context = await browser.newContext({ viewport: { width: 1280, height: 800 }, ...options });
  context.setDefaultTimeout(PATIENCE_MS);
  const page = await context.newPage();
  const [faults, base] = [[], url.split('#')[0]];
  page.on('pageerror', (error) => faults.push(error.message));
  page.on(
    'console',
    (line) => /Content.Security|Trusted/.test(line.text()) && faults.push(line.text()),
  );
  page.on('request', (request) => request.url().startsWith(base) || faults.push(request.url()));
  t.after(async () => {
    await context.close();
    assert.deepEqual(faults, []);
  });
  await prepare?.(page);
  await page.goto(url);
  return page;
}

/**
 * Goes to another view in the same tab, which costs far less than loading the page again. Once this
 * returns, the previous view is gone and cannot satisfy a locator.
 */
export function visit(page, url) {
  return page.evaluate(async (next) => {
    const changed = new Promise((resolve) =>
      addEventListener('hashchange', resolve, { once: true }),
    );
    location.href = next;
    await changed;
  }, url);
}

/** Taps an element. In Firefox it clicks, since Playwright's tap does nothing there. */
export function tap(locator) {
  return BROWSER === 'firefox' ? locator.click() : locator.tap();
}

/** The address of a view. */
export function at(server, view = '', query = {}) {
  return `${server.url}/#/${view}?${new URLSearchParams(query)}`;
}

/** Runs `check` until it stops throwing. */
export async function eventually(check) {
  for (const deadline = Date.now() + PATIENCE_MS; ; await pause(50)) {
    try {
      return await check();
    } catch (error) {
      if (Date.now() > deadline) throw error;
    }
  }
}

/** Waits until the elements that match have exactly these texts. */
export function shows(page, selector, texts) {
  return eventually(async () =>
    assert.deepEqual(await page.locator(selector).allTextContents(), texts),
  );
}

/** The value of a term in a list of them. */
export function fact(scope, term) {
  return scope.locator(`div:has(> dt:text-is("${term}")) > dd`).first().textContent();
}
