// Every view says when it is stale, and recovers unaided.

import assert from 'node:assert/strict';
import { after, test } from 'node:test';

import { at, eventually, open, proxyFor, serverFor, shows, visit } from './support.js';
import { spike, watch } from './traffic.js';

const server = await serverFor({ after });
await watch(server, 'country', spike(3000));
await server.send('PUT', 'catalogs/videos', [{ id: 'clip', category: 'US' }]);
const incident = await eventually(
  async () => (await server.send('GET', 'incidents')).incidents[0].id,
);

/** Each view, with something that it shows only when it has its data. */
const VIEWS = [
  ['', {}, '.small-chart svg'],
  ['distributions', {}, '.names .leading'],
  ['distribution', { name: 'country' }, '.plot rect.chosen'],
  ['feeds', {}, '.names a'],
  ['feed', { name: 'videos' }, 'main :text-is("clip")'],
  [`incidents/${incident}`, {}, 'main:has(.verdicts) .members td'],
];

async function openAll(t, origin) {
  const pages = [];
  for (const [view, query, ready] of VIEWS) {
    pages.push(await open(t, at(origin, view, query)));
    await pages.at(-1).locator(ready).first().waitFor();
  }
  return pages;
}

async function allAre(pages, state) {
  for (const page of pages) {
    await shows(page, '#pulse', [state]);
    assert.equal(await page.locator('main.stale').count(), Number(state !== 'Connected'));
  }
}

test('a frozen server shows as stale before any request gives up, and live once it thaws', async (t) => {
  const pages = await openAll(t, server);
  await allAre(pages, 'Connected');
  // Without the timeouts of requests, only the check for silence can notice, however long it has.
  for (const page of pages)
    await page.evaluate(() => (AbortSignal.timeout = () => new AbortController().signal));
  t.after(server.thaw);
  server.freeze();
  await allAre(pages, 'Not updating');
  await pages[2].getByRole('alert').getByText('The server is not answering').waitFor();
  await shows(pages[2], '.stale .bars li:first-child .label', ['US']);
  server.thaw();
  await allAre(pages, 'Connected');
});

test('the time that a server was frozen is not taken for the cost of a request', async (t) => {
  const page = await open(t, at(server, 'distribution', { name: 'country' }));
  await page.locator('.plot rect.chosen').waitFor();
  t.after(server.thaw);
  server.freeze();
  await shows(page, '#pulse', ['Not updating']);
  // From here on, a poll that rests for long never wakes.
  await page.evaluate(() => {
    const usual = window.setTimeout;
    window.setTimeout = (act, ms) => (ms < 20_000 ? usual(act, ms) : 0);
  });
  server.thaw();
  for (const bin of ['first', 'second']) {
    await server.send('POST', 'increments', { distribution: 'country', bin });
    await page.locator('.bars').getByText(bin).waitFor();
  }
});

test('after a restart every view recovers, one that was opened meanwhile too', async (t) => {
  const pages = await openAll(t, server);
  const late = [];
  for (const [view, query] of VIEWS) late.push([await open(t, at(server, 'none')), view, query]);
  await server.stop();
  await allAre(pages, 'Not updating');
  for (const [page, view, query] of late) {
    await visit(page, at(server, view, query));
    await shows(page, '#pulse', ['Not updating']);
  }
  await pages[1].getByRole('searchbox').fill('nothing');
  await server.start();
  await allAre(pages, 'Connected');
  await pages[1].getByText('No name matches that').waitFor();
  for (const [place, [page]] of late.entries())
    await page.locator(VIEWS[place][2]).first().waitFor();
});

test('when Redis is away the page gives the cause, and keeps trying', async (t) => {
  const proxy = await proxyFor(t, server);
  const json = { error: { code: 'unavailable', message: 'Redis is away' } };
  proxy.intercept = (path) => path.startsWith('/v1/') && { status: 503, json };
  const page = await open(t, at(proxy, 'distributions'));
  await page.getByRole('alert').getByText('Redis is away').waitFor();
  proxy.intercept = undefined;
  await shows(page, '.names a > .label', ['country']);
  await allAre([page], 'Connected');
});

test('a step that is slow again and again gets a rest of eight times as long', async (t) => {
  const page = await open(t, at(server, 'none'));
  const rests = await page.evaluate(async () => {
    const { poll } = await import('./dashboard/shell/poll.js');
    const { ApiError } = await import('./dashboard/shell/api.js');
    const [usual, found] = [window.setTimeout, []];
    const steps = [[10], [3000], [10], [500], [500], [3000, 'unavailable'], [2500], [9000], [9000]];
    let clock = 0;
    performance.now = () => clock;
    await new Promise((resolve) => {
      window.setTimeout = (act, ms) => {
        if (act.name !== 'run') return usual(act, ms);
        return found.push(ms) < steps.length ? usual(act) : resolve();
      };
      const step = async () => {
        const [ms, code] = steps[found.length];
        clock += ms;
        if (code) throw new ApiError(code, 'Redis is away');
      };
      poll({ step, intervalMs: () => 1000, signal: new AbortController().signal });
    });
    return found;
  });
  assert.deepEqual(rests, [1000, 1000, 1000, 1000, 4000, 3000, 1000, 20_000, 30_000]);
});

test('a slow answer from a server that is alive shows as loading, not as an outage', async (t) => {
  const proxy = await proxyFor(t, server);
  let release;
  const held = new Promise((resolve) => (release = resolve));
  proxy.intercept = (path) => path.startsWith('/v1/') && held;
  const page = await open(t, at(proxy, 'distribution', { name: 'country' }));
  await eventually(() => assert.ok(proxy.asked.filter((path) => path === '/healthz').length >= 3));
  await page.getByText('Loading…', { exact: true }).first().waitFor();
  await allAre([page], 'Connected');
  release();
  await shows(page, '.bars li:first-child .label', ['US']);
});

test('a hidden tab asks for nothing, and catches up when shown', async (t) => {
  await server.count('paused', { a: 1 });
  const [hidden, shown] = [await proxyFor(t, server), await proxyFor(t, server)];
  const page = await open(t, at(hidden, 'distribution', { name: 'paused' }));
  await shows(page, '.bars b', ['1']);
  // Headless tabs are never hidden, so the page is told that it is.
  const setHidden = (value) => {
    Object.defineProperty(document, 'hidden', { value, configurable: true });
    window.fetchAsUsual ??= window.fetch.bind(window);
    window.fetch = (...request) => {
      if (document.hidden) window.askedWhileHidden = true;
      return window.fetchAsUsual(...request);
    };
    document.dispatchEvent(new Event('visibilitychange'));
  };
  await page.evaluate(setHidden, true);
  await server.count('paused', { a: 1 });
  // A second tab's polls measure the time in which the first would have asked.
  await open(t, at(shown, 'distribution', { name: 'paused' }));
  await eventually(() => assert.ok(shown.asked.filter((path) => /top=/.test(path)).length >= 5));
  assert.equal(await page.evaluate(() => window.askedWhileHidden), undefined);
  await page.evaluate(setHidden, false);
  await shows(page, '.bars b', ['2']);
});
