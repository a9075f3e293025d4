import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { setTimeout as pause } from 'node:timers/promises';

import { HOSTILE, at, eventually, fact, open, proxyFor, serverFor, shows } from './support.js';
import { HOUR, USUAL, during, family, spike, watch, watchAll } from './traffic.js';

const NAMES = '.incident h3 .label';
const server = await serverFor({ after });
await watch(server, 'link:small', spike(2000, 'PT'));
await watch(server, 'link:large', spike(9000));
await watch(server, 'shop:checkouts', during(14, 11, {}));
await watch(server, 'shop:codes', during(40, 38, { US: 20, DE: 60, JP: 120 }));
await watch(server, 'shop:calm');

const press = (page, name) => page.getByRole('button', { name, exact: true }).click();

test('it opens on what is unusual now, the highest first, each with a chart @firefox', async (t) => {
  const page = await open(t, `${server.url}/`);
  await shows(page, NAMES, ['link:large', 'link:small']);
  const first = page.getByRole('list', { name: 'Under way' }).locator('.incident').first();
  assert.match(
    await first.textContent(),
    /Spike.*9,200 events, 46× the 200 expected.*BR9,000 vs 0/,
  );
  await first.locator('svg').waitFor();
  const lines = first.locator('path.observed:not(.so-far)');
  const line = await lines.evaluateAll((all) => all.map((one) => one.getAttribute('d')).join(''));
  const heights = [...line.matchAll(/,([\d.]+)/g)].map((match) => Number(match[1]));
  assert.ok(heights[0] - heights.at(-1) > 40, `the spike should fill the chart: ${line}`);
  await eventually(async () => assert.equal(await page.locator('rect.episode').count(), 2));
});

test('time, kind and name narrow the list, and the back button undoes each', async (t) => {
  const page = await open(t, at(server));
  await press(page, '7d');
  await shows(page, '[aria-label=Ended] .kind', ['Silence', 'Mix']);
  await press(page, 'Silence');
  await press(page, 'Spike');
  await shows(page, NAMES, ['link:large', 'link:small', 'shop:checkouts']);
  await page.getByLabel('Filter by name').pressSequentially('small', { delay: 250 });
  await shows(page, NAMES, ['link:small']);
  await page.reload();
  await shows(page, NAMES, ['link:small']);
  await shows(page, '[aria-pressed=true]', ['Spike', 'Silence', '7d']);

  const back = () => page.evaluate(() => history.back());
  await back();
  await shows(page, NAMES, ['link:large', 'link:small', 'shop:checkouts']);
  assert.equal(await page.getByLabel('Filter by name').inputValue(), '');
  await back();
  await shows(page, NAMES, ['shop:checkouts']);
  await press(page, 'Any kind');
  await page.getByLabel('Filter by name').fill('*:c?des');
  await shows(page, NAMES, ['shop:codes']);
});

test('one click leads to its history, with the episode marked, and one more to its distribution @firefox', async (t) => {
  const page = await open(t, at(server, '', { kind: 'mix', since: '7d' }));
  await page.locator('.incident').click();
  await shows(page, 'h1', ['shop:codes']);
  assert.match(page.url(), /#\/incidents\/[^/?]+$/);
  await shows(page, '.cause', ['JP has 60.0% of the events, where 10.0% is usual.']);
  assert.equal(await fact(page, 'Lasted'), '3\xa0h');

  const mark = await page.locator('.plot rect.chosen').boundingBox();
  const band = await page.locator('.plot path.band').boundingBox();
  assert.ok(mark.x > band.x && mark.x + mark.width < band.x + band.width);
  // The window has 72 steps.
  assert.ok(Math.abs(mark.width / band.width - 3 / 72) < 0.005);
  const cursor = Number(await page.locator('.cursor').getAttribute('x1'));
  const start = Number(await page.locator('.plot rect.chosen').getAttribute('x'));
  assert.ok(cursor > start && cursor < start + mark.width);

  await page.getByRole('table', { name: 'Members' }).getByRole('link').click();
  const bins = page.getByRole('table', { name: 'The bins that explain it' });
  assert.match(await bins.locator('tbody tr', { hasText: 'JP' }).textContent(), /^JP60360\+300$/);
  await page.getByRole('link', { name: 'Open its incident' }).click();
  await page.locator('.cause').waitFor();
});

test('a new incident shows by itself, and does not take the focus from another @firefox', async (t) => {
  const own = await serverFor(t);
  await watch(own, 'first', spike(2000));
  await watch(own, HOSTILE);
  const page = await open(t, at(own));
  await page.getByRole('link', { name: 'Spike in first' }).focus();
  await own.send('POST', 'increments', { distribution: HOSTILE, bin: HOSTILE, by: 9000 });
  await shows(page, NAMES, [HOSTILE, 'first']);
  await shows(page, ':focus .label', ['first']);
  assert.equal(await page.locator('main img').count(), 0);
});

test('an incident in which a backfill ends is not under way now', async (t) => {
  const own = await serverFor(t);
  await watch(own, 'past', during(2, 0, { ...USUAL, BR: 9000 }), { endedAgo: 9000 * HOUR });
  await watch(own, 'present', during(2, 0, { ...USUAL, BR: 2000 }));
  const page = await open(t, at(own, '', { since: '0' }));
  await shows(page, '.results :is(h2, h3 .label)', [
    ...['Under way', 'present'],
    ...['Under way when the events ended', 'past'],
  ]);
  await shows(page, '.heading .note', ['1 under way, 1 earlier']);
  assert.doesNotMatch(await page.locator('.when').last().textContent(), /Since|days/);

  await page.getByRole('link', { name: 'Spike in past' }).click();
  await shows(page, '.standing', ['Under way when the events ended']);
  await shows(page, '.account dt', ['Started', 'Distributions', 'Score']);
  await page.locator('.charted a').click();
  await shows(page, '.chosen > p > b', ['Under way when the events ended']);
  await shows(page, '.chosen dt', ['Started', 'Detected', 'Score']);
  await page.locator('.plot rect.spike.chosen').waitFor();
  await shows(page, '[aria-label="Move in time"] [aria-pressed=true]', ['Latest']);
});

test('the ordinary steps that followed an anomaly are not passed off as its chart', async (t) => {
  const own = await serverFor(t);
  const policy = { keep_history: '23h' };
  await watch(own, 'gone', during(26, 26, { ...USUAL, BR: 9000 }), { policy });
  const page = await open(t, at(own, '', { since: '7d' }));
  await shows(page, '.small-chart', ['Its steps are no longer kept']);
  await page.locator('.incident').click();
  await shows(page, '.caution strong', ['The steps of this anomaly are no longer kept']);
});

test('an anomaly that outlasts its history shows the steps that are left', async (t) => {
  const own = await serverFor(t);
  await watch(own, 'long', spike(9000), { policy: { keep_history: '12h' } });
  const listed = () => own.send('GET', 'incidents');
  await eventually(async () => assert.equal((await listed()).total, 1));
  const json = await listed();
  const [incident] = json.incidents;
  incident.started_at = incident.anomalies[0].started_at = new Date(Date.now() - 1000 * 500 * HOUR);
  const proxy = await proxyFor(t, own);
  proxy.intercept = (path) =>
    path.startsWith('/v1/incidents') && { json: path.includes(incident.id) ? incident : json };
  const page = await open(t, at(proxy));
  await page.locator('.small-chart rect.episode').waitFor();
  await page.locator('.incident').click();
  await page.locator('.plot rect.chosen').waitFor();
});

test('a filter that the server refuses says why, and another works', async (t) => {
  const page = await open(t, at(server, '', { since: 'yesterday' }));
  await page.getByRole('alert').getByText('neither a time').waitFor();
  await press(page, 'Now');
  await shows(page, NAMES, ['link:large', 'link:small']);
});

test('a long list keeps what is under way, and fetches only the charts in view', async (t) => {
  const own = await serverFor(t);
  for (let n = 0; n < 60; n++)
    await watch(own, `ended:${n}`, during(19, 19, { ...USUAL, [`b${n}`]: 50_000 }), { steps: 60 });
  await watch(own, 'slight', spike(900));
  const count = async () => (await own.send('GET', 'incidents?since=1d')).total;
  await eventually(async () => assert.equal(await count(), 61));

  const proxy = await proxyFor(t, own);
  const page = await open(t, at(proxy, '', { since: '1d' }));
  await shows(page, '[aria-label="Under way"] h3 .label', ['slight']);
  await page.getByText('These are 51 of 61').waitFor();
  await page.locator('.small-chart').nth(6).locator('svg').waitFor();
  const asked = (part) => proxy.asked.filter((path) => path.includes(part));
  const polls = asked('/v1/silences').length;
  await eventually(() => assert.ok(asked('/v1/silences').length >= polls + 4));
  const ended = asked('/history?').filter((path) => path.includes('ended'));
  assert.ok(ended.length <= 15, `${ended.length} charts were fetched`);
  assert.equal(new Set(ended).size, ended.length, 'a chart that cannot change was fetched again');
  assert.ok(ended.every((path) => /since=\d+&until=\d+/.test(path)));

  await press(page, 'Show more');
  const last = page.locator('.incident').nth(60);
  await last.scrollIntoViewIfNeeded();
  await last.locator('svg').waitFor();
});

test('routine incidents can be asked for, and are marked', async (t) => {
  const listed = () => server.send('GET', 'incidents');
  await eventually(async () => assert.equal((await listed()).total, 2));
  const json = await listed();
  Object.assign(json.incidents[1], { routine: true, score: 0.4 });
  const proxy = await proxyFor(t, server);
  proxy.intercept = (path) => path.includes('min_score=0') && { json };
  const page = await open(t, at(proxy));
  await shows(page, NAMES, ['link:large', 'link:small']);
  await shows(page, '.incident .mark', []);
  await page.getByLabel('Routine too').check();
  await page.reload();
  await shows(page, '.incident .mark', ['Routine']);
});

test('an address of the list of anomalies shows incidents, with its filters', async (t) => {
  const page = await open(t, at(server, 'anomalies', { match: 'small' }));
  await shows(page, NAMES, ['link:small']);
  await shows(page, 'nav [aria-current=true]', ['Incidents']);
});

test('on a slow network, 300 under way have their total, steady rows, and a way back @firefox', async (t) => {
  const own = await serverFor(t, '--watch', '1h');
  // Each has a bin of its own, so they share no cause.
  const names = family('link', 300);
  await watchAll(own, names, (name) => spike(9000, name));
  await eventually(async () => assert.equal((await own.send('GET', 'incidents')).total, 300));
  const proxy = await proxyFor(t, own);
  proxy.intercept = (path) => path.startsWith('/v1/incidents') && pause(300);
  const page = await open(t, at(proxy));
  await shows(page, '.heading .note', ['300 under way']);
  await press(page, 'Show more');
  await page.getByText('These are 100 of 300').waitFor();

  // The 61st now scores a little more than any, which is no reason to move it.
  const before = await page.locator(NAMES).allTextContents();
  await own.send('POST', 'increments', { distribution: before[60], bin: before[60], by: 900 });
  const row = page.locator('.incident').nth(60);
  await row.getByText('9,900 vs').waitFor();
  await shows(page, NAMES, before);
  await shows(page, '.results h2', ['Under way']);

  await row.scrollIntoViewIfNeeded();
  const topOf = async (name) =>
    (await page.getByText(name, { exact: true }).first().boundingBox()).y;
  const top = await topOf(before[60]);
  await row.click();
  await page.locator('.cause').waitFor();
  await page.evaluate(() => history.back());
  await shows(page, ':focus .label', [before[60]]);
  await shows(page, NAMES, before);
  const moved = (await topOf(before[60])) - top;
  assert.ok(Math.abs(moved) < 2, `its row has moved by ${moved} from ${top}`);
});
