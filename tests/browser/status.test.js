// What an empty list means: the state of the watches behind it.

import assert from 'node:assert/strict';
import { test } from 'node:test';

import { at, open, proxyFor, serverFor, shows } from './support.js';
import { HOUR, USUAL, during, family, spike, watch, watchAll } from './traffic.js';

const NAMES = '.incident h3 .label';
const VERDICT = '.verdict strong';

test('nothing watched, learning and nothing unusual are told apart', async (t) => {
  const own = await serverFor(t);
  const page = await open(t, at(own));
  await shows(page, VERDICT, ['Nothing is watched']);
  for (const line of await page.locator('code').all()) await own.run(line);
  // Without more events the watch would cease to be active when its step ends.
  const count = () => own.send('POST', 'increments', { distribution: 'country', bin: 'US' });
  const counting = setInterval(() => count().catch(() => {}), 1000);
  t.after(() => clearInterval(counting));
  await shows(page, VERDICT, ['Still learning']);
  await shows(page, '.chips li', ['countryLearning']);

  await watch(own, 'old');
  await shows(page, VERDICT, [
    'Nothing unusual in the last hour, but some watches are still learning',
  ]);
  await page.getByText('1 of 2 watches cannot say yet').waitFor();
  for (const [text, verdict] of [
    ['old', 'Nothing unusual in the last hour'],
    ['count', 'Still learning'],
    ['nowhere', 'No active watch matches'],
  ]) {
    await page.getByLabel('Filter by name').fill(text);
    await shows(page, VERDICT, [verdict]);
  }
});

test('the watch of a backfill is not taken for none, and its incidents can be found', async (t) => {
  const own = await serverFor(t);
  await watch(own, 'past', during(30, 30, { ...USUAL, BR: 5000 }), { endedAgo: 9000 * HOUR });
  const page = await open(t, at(own));
  await shows(page, VERDICT, ['The watches are waiting for events']);
  await page.getByRole('link', { name: 'Look further back' }).click();
  await shows(page, NAMES, ['past']);
  await page.locator('.small-chart rect.episode').waitFor();
});

test('workers that lag do not pass for nothing unusual', async (t) => {
  const own = await serverFor(t);
  await watch(own, 'link:large', spike(9000));
  await watch(own, 'shop:calm');
  const proxy = await proxyFor(t, own);
  const named = [{ distribution: 'shop:calm', learning: false }];
  const json = { active: 1, learning: 0, lag_seconds: 240, named, counted: true, complete: true };
  proxy.intercept = (path) => path.startsWith('/dashboard/watches') && { json };
  const page = await open(t, at(proxy, '', { match: 'calm' }));
  await shows(page, VERDICT, ['Too far behind to say']);
  await page.getByRole('link', { name: 'shop:calm' }).click();
  await page.getByRole('region', { name: 'Anomalies' }).getByText('4 min behind').waitFor();
  await page.getByRole('link', { name: 'Incidents' }).click();
  await shows(page, NAMES, ['link:large']);
  await page.getByText('The workers are 4 min behind').waitFor();
  proxy.intercept = undefined;
  await shows(page, '.caution', []);
});

test('the totals are those of all watches, and a sample is never good news', async (t) => {
  const own = await serverFor(t, '--watch', '1h');
  await watchAll(own, family('api', 32));
  await watchAll(own, family('shop', 200), undefined, { steps: 1 });
  const page = await open(t, at(own));
  await page.getByText('232 active watches, 200 learning').waitFor();
  await page.getByText('200 of 232 watches cannot say yet').waitFor();
  assert.equal(await page.locator('.verdict.calm').count(), 0);

  await watchAll(own, family('link', 1000), undefined, { steps: 1 });
  await page.reload();
  await page.getByText(/Of 1,232 active watches, a random sample says that about 9\d/).waitFor();
  await shows(page, '.verdict.unsure strong', ['Nothing is listed in the last hour']);
  await page.getByLabel('Filter by name').fill('api:*');
  await shows(page, '.verdict.calm strong', ['Nothing unusual in the last hour']);
  await page.getByText('32 active watches', { exact: true }).waitFor();
});
