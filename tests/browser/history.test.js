import assert from 'node:assert/strict';
import { after, test } from 'node:test';

import {
  PHONE,
  at,
  eventually,
  fact,
  open,
  proxyFor,
  serverFor,
  shows,
  tap,
  visit,
} from './support.js';
import { HOUR, USUAL, during, spike, watch } from './traffic.js';

const server = await serverFor({ after });
const view = (name, query) => at(server, 'distribution', { name, ...query });
await watch(server, 'steady', { 3: { ...USUAL, US: 123 } });
await watch(server, 'eventful', { ...during(150, 147, {}), 60: { US: 5000 }, ...spike(3000) });

const chart = (page) => page.getByRole('slider', { name: 'Events in each step' });
const readout = (page) => page.locator('.watched .readout');
const observes = (page, count) =>
  eventually(async () => assert.equal(await fact(readout(page), 'Observed'), count));
/** A window also has the open step, unless the hour has turned since the last event. */
const spans = (page, steps) =>
  eventually(async () => assert.ok([steps, steps + 1].includes(await stepCount(page))));
const stepCount = async (page) => Number(await chart(page).getAttribute('aria-valuemax')) + 1;

test('the history is there on first opening, and the keys give its exact figures @firefox', async (t) => {
  const page = await open(t, view('steady'));
  await chart(page).focus();
  await spans(page, 168);
  await page.getByText('The expected count is the watch’s forecast').waitFor();
  await shows(page, '.episodes', ['None is on record.']);

  const { steps } = await server.send('GET', 'distributions/steady/history?since=7d');
  const place = steps.findIndex(({ observed }) => observed === 203);
  await page.keyboard.press('End');
  for (let left = steps.length - 1; left > place; left--) await page.keyboard.press('ArrowLeft');
  await observes(page, '203');
  const band = (await fact(readout(page), 'Band')).split(' to ').map(Number);
  assert.ok(Math.abs(band[0] - steps[place].low) <= 0.05);
  assert.ok(Math.abs(band[1] - steps[place].high) <= 0.05);
  assert.match(await chart(page).getAttribute('aria-valuetext'), /Observed 203; Expected 200/);
  assert.match(await readout(page).locator('li').first().textContent(), /^US123 vs 120/);
});

test('a finger gives them too, and so does a table @firefox', async (t) => {
  const page = await open(t, view('eventful', { span: '3d' }), PHONE);
  await tap(page.locator('.plot rect.spike:not(.chosen)'));
  await observes(page, '5,000');

  await tap(page.getByText('These steps as a table'));
  const rows = page.getByRole('table', { name: 'Steps' }).locator('tbody tr');
  await eventually(async () => assert.equal(await rows.count(), await stepCount(page)));
  await shows(page, '.alarming td:nth-child(2)', ['3,200', '5,000']);
});

test('its anomalies are listed, and each moves the chart to its time', async (t) => {
  const page = await open(t, view('eventful'));
  await shows(page, '.episodes .kind', ['Spike', 'Spike', 'Silence']);
  await page.locator('.episodes .chosen').getByText('Under way').waitFor();
  await page.locator('.episodes').getByRole('link', { name: 'Silence' }).click();
  await shows(page, '.lead', ['No events, against 800 expected']);
  await page.locator('.plot rect.silence.chosen').waitFor();
  await observes(page, '0');

  await page.getByRole('button', { name: 'Latest' }).click();
  await shows(page, '.plot rect.chosen', []);
  await page.evaluate(() => history.back());
  await page.locator('.plot rect.silence.chosen').waitFor();

  const withdrawn = await open(t, view('eventful', { anomaly: 'gone' }));
  await withdrawn.getByText('That anomaly is no longer listed').waitFor();
});

test('a rise that ended by becoming the normal does not pass for a recovery', async (t) => {
  await watch(server, 'risen', during(100, 0, { US: 600, DE: 300, JP: 100 }));
  await shows(await open(t, view('risen')), '.chosen .caution strong', ['It may not be over']);
  await watch(server, 'revived', during(30, 27, {}));
  const page = await open(t, view('revived'));
  await shows(page, '.lead', ['No events, against 800 expected']);
  await shows(page, '.chosen .caution', []);
});

test('the window can be changed and moved, and the address keeps it', async (t) => {
  const page = await open(t, view('eventful'));
  const press = (name) => page.getByRole('button', { name, exact: true }).click();
  await press('1d');
  await spans(page, 24);
  for (let half = 0; half < 4; half++) await press('Earlier');
  await page.locator('.plot rect.spike:not(.chosen)').waitFor();
  await page.reload();
  await page.locator('.plot rect.spike:not(.chosen)').waitFor();
  assert.equal(await stepCount(page), 24);
  await press('Later');
  await press('Later');
  await shows(page, '.plot rect.episode', []);

  const tooEarly = await open(t, view('eventful', { span: '1d', until: '1000000' }));
  await tooEarly.getByText('No steps are kept from').waitFor();
});

test('a distribution that is not watched says so, and its command starts a watch', async (t) => {
  await server.count('plain', { a: 1 });
  const page = await open(t, view('plain'));
  await page.getByText('The server keeps no history of this distribution').waitFor();
  await server.run(page.locator('.not-watched code'));
  await page.getByText('The watch starts at the next event').waitFor();
  await server.count('plain', { a: 7 });
  await page.getByText('Still learning').waitFor();
  await chart(page).press('Home');
  assert.match(await chart(page).getAttribute('aria-valuetext'), /(So far|Observed) 7;/);
});

test('a backfill shows its last steps, however long ago they were', async (t) => {
  await watch(server, 'past', { 0: { US: 201 } }, { endedAgo: 9000 * HOUR });
  const proxy = await proxyFor(t, server);
  const page = await open(t, at(proxy, 'distribution', { name: 'past', span: '1d' }));
  await observes(page, '201');
  assert.equal(await stepCount(page), 25);
  const asked = () => proxy.asked.filter((path) => path.includes('/history?'));
  await eventually(() => assert.ok(asked().length >= 4));
  assert.equal(asked().filter((path) => !path.includes('since=')).length, 1);
});

test('a watch whose events ended hours ago says so, and its line stops short', async (t) => {
  // Beside others that went on, it would be judged silent, and its line would go on at zero.
  const own = await serverFor(t);
  await watch(own, 'stopped', {}, { endedAgo: 3 * HOUR });
  const page = await open(t, at(own, 'distribution', { name: 'stopped', span: '12h' }));
  await page.getByText(/^No events for [23]\sh$/).waitFor();
  const line = await page.locator('path.observed:not(.open, .so-far)').boundingBox();
  const plot = await chart(page).boundingBox();
  assert.ok(line.x + line.width < plot.x + 0.9 * plot.width);
  await watch(own, 'going');
  await visit(page, at(own, 'distribution', { name: 'going' }));
  await chart(page).waitFor();
  await shows(page, '.watched .caution', []);
});

test('one press reaches yesterday, however short the steps', async (t) => {
  await server.count('fine', {}, { half_life: 'never', watch: '10s' });
  const now = Date.now() / 1000;
  // Yesterday at this time it had 7 events in each step.
  const past = Array.from({ length: 1080 }, (_, n) => now - 26 * HOUR + 10 * n);
  const events = [...past.map((time) => ({ by: 7, at: time })), { by: 1, at: now - 10 }, { by: 1 }];
  await server.send(
    'POST',
    'distributions/fine/increments',
    events.map((event) => ({ bin: 'a', ...event })),
  );
  const page = await open(t, view('fine'));
  await page.getByRole('button', { name: 'Yesterday' }).click();
  await observes(page, '7');
});

test('the sums of old steps are drawn at their mean, and read out as sums', async (t) => {
  await watch(server, 'summed', {}, { policy: { keep_history: '1d' } });
  const page = await open(t, view('summed', { span: '7d' }));
  await page.getByText(/flat: the mean over 3\sh/).waitFor();
  const line = await page.locator('path.observed:not(.open, .so-far)').getAttribute('d');
  assert.equal(line.match(/M/g).length, 1);
  assert.equal(new Set(line.match(/,[\d.]+/g)).size, 1, `steady traffic is not level: ${line}`);
  await chart(page).press('Home');
  await chart(page).press('ArrowRight');
  await observes(page, '600');
  assert.match(await fact(readout(page), 'Sum of steps'), /\d\d:\d\d to /);
});

test('its bins stand against what is normal, now and at this hour yesterday', async (t) => {
  await watch(server, 'moved', { ...during(25, 24, { ...USUAL, PT: 700 }), ...spike(3000) });
  const page = await open(t, view('moved'));
  const side = (name) => `.normal [aria-label="${name}"]`;
  await shows(page, `${side('The last hour')} .spike:first-child :is(.label, b)`, ['BR', '3,000']);
  const yesterday = side('The same hour yesterday');
  await shows(page, `${yesterday} .spike :is(.label, b)`, ['PT', '1,400']);
  await shows(page, `${yesterday} .hue-none:has(:text-is("US"))`, ['US240vs 240']);

  await watch(server, 'recent', {}, { steps: 5 });
  await visit(page, view('recent'));
  await page.locator(yesterday).getByText('The history has nothing of that time').waitFor();
});

test('a name with wildcards shows only its own anomalies', async (t) => {
  await watch(server, 'ev*', during(30, 27, {}));
  await watch(server, 'eve', spike(3000));
  await shows(await open(t, view('eve')), '.episodes .kind', ['Spike']);
  await shows(await open(t, view('ev*')), '.episodes .kind', ['Silence']);
});

test('no line is drawn across the steps that an outage hid', async (t) => {
  const json = await server.send('GET', 'distributions/steady/history?since=1d');
  json.steps.splice(10, 3);
  const proxy = await proxyFor(t, server);
  proxy.intercept = (path) => path.includes('/history?') && { json };
  const page = await open(t, at(proxy, 'distribution', { name: 'steady' }));
  for (const path of ['.band', '.observed:not(.open, .so-far)'])
    assert.equal((await page.locator(`path${path}`).getAttribute('d')).match(/M/g).length, 2);
});

test('a step that is still filling is not drawn as a drop', async (t) => {
  const json = await server.send('GET', 'distributions/steady/history?since=1d');
  const next = new Date(Date.parse(json.steps.at(-1).at) + 1000 * HOUR);
  json.steps.push({ ...json.steps.at(-1), at: next, observed: 1 });
  const proxy = await proxyFor(t, server);
  proxy.intercept = (path) => path.includes('/history?') && { json };
  const page = await open(t, at(proxy, 'distribution', { name: 'steady' }));
  await observes(page, '200');
  await chart(page).press('End');
  assert.equal(await fact(readout(page), 'So far'), '1');
  assert.equal(await page.locator('path.open').getAttribute('d'), '');
  const dot = await page.locator('path.so-far').getAttribute('d');
  const line = await page.locator('path.observed:not(.open, .so-far)').getAttribute('d');
  assert.ok(!line.includes(dot.slice(1, -2)), `${dot} is on the line`);
});

test('the time axis is in the reader’s zone, with a day at each midnight @firefox', async (t) => {
  const page = await open(t, at(server), { timezoneId: 'America/New_York' });
  const ticks = await page.evaluate(async () => {
    const { timeTicks } = await import('./dashboard/charts/axes.js');
    // The clocks went forward on the 8th.
    const from = Date.parse('2026-03-07T03:00:00Z') / 1000;
    const found = timeTicks(from, from + 2.2 * 86_400, 5);
    return found.map(({ time, text }) => `${text} ${new Date(1000 * time).getUTCHours()}`);
  });
  assert.deepEqual(ticks, ['Mar 7 5', '12:00 17', 'Mar 8 5', '12:00 16', 'Mar 9 4']);
});
