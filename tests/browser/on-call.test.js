// Answering an incident: its page, verdicts and silences.

import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, test } from 'node:test';

import { HOSTILE, at, eventually, fact, open, proxyFor, serverFor, shows } from './support.js';
import { during, family, spike, watch, watchAll } from './traffic.js';

const server = await serverFor({ after }, '--watch', '1h');
const press = (page, name) => page.getByRole('button', { name, exact: true }).click();

/** Waits for the one incident among some names, with this many distributions. */
function incidentOf(own, match, distributions = 1) {
  return eventually(async () => {
    const { incidents } = await own.send('GET', `incidents?match=${match}`);
    assert.deepEqual(
      incidents.map((one) => one.distributions),
      [distributions],
    );
    return incidents[0];
  });
}

/** The address to which an alert links. */
const linkTo = (origin, { id }) => `${origin.url}/#/incidents/${id}`;

test('one click shows the members of an incident and its cause @firefox', async (t) => {
  await watchAll(server, family('link', 130), () => spike(9000));
  await incidentOf(server, 'link:*', 130);
  const page = await open(t, at(server, '', { match: 'link:*' }));
  await shows(page, '.heading .note', ['1 under way']);
  await page.locator('.incident', { hasText: '130 distributions' }).click();
  await shows(page, 'h1:focus', ['link:*']);
  await shows(page, '.cause', ['BR is all of the gain.']);
  await shows(page, '.against li:first-child', ['BR1,170,000vs 0']);
  assert.equal(await fact(page, 'Distributions'), '130');
  await page.locator('.plot rect.chosen').waitFor();

  await page.getByText('The highest 20 of 130 anomalies').waitFor();
  await press(page, 'Show more');
  await page.getByText('The highest 120 of 130 anomalies').waitFor();
  await page.getByLabel('Find a member').fill('k:77');
  await shows(page, '.members tbody .label', ['link:77']);
});

test('a fall in every bin is not blamed on the largest', async (t) => {
  await watch(server, 'fallen', during(3, 0, { US: 12, DE: 6, JP: 2 }));
  const page = await open(t, linkTo(server, await incidentOf(server, 'fallen')));
  await shows(page, '.cause', ['No one bin explains the loss.']);
});

test('the next person sees a verdict and its comment, as text @firefox', async (t) => {
  await watch(server, 'checkout', spike(9000, 'declined'));
  const incident = await incidentOf(server, 'checkout');
  const next = await open(t, at(server, '', { match: 'checkout' }));
  const page = await open(t, linkTo(server, incident));
  await page.getByLabel('Comment').fill(HOSTILE);
  await press(page, 'Mark seen');
  await page.locator('.said', { hasText: 'Seen, as of' }).waitFor();
  await shows(next, '.incident .tags > *', ['Seen', HOSTILE]);
  await press(page, 'Mark real');
  await shows(next, '.incident .tags > *', ['Real', HOSTILE]);
  for (const tab of [page, next]) assert.equal(await tab.locator('main img').count(), 0);
});

test('calling it expected takes a second press, and ends it', async (t) => {
  await watch(server, 'launch', spike(9000, 'press'));
  const { id } = await incidentOf(server, 'launch');
  const page = await open(t, linkTo(server, { id }));
  await press(page, 'Mark expected');
  await press(page, 'Cancel');
  assert.equal((await server.send('GET', `incidents/${id}`)).verdict, null);
  await press(page, 'Mark expected');
  await press(page, 'Yes, it is expected');
  await shows(page, '.heading .mark', ['Expected']);
  await page.locator('.standing.ended').waitFor();
  await shows(page, '.account .caution', []);
});

test('a silence shows what it would cover, and can be edited, seen and lifted @firefox', async (t) => {
  const own = await serverFor(t, '--watch', '1h');
  await watchAll(own, [...family('sale:eu', 4), 'site'], () => spike(9000));
  await watchAll(own, family('sale:eu:calm', 2));
  const page = await open(t, linkTo(own, await incidentOf(own, '*', 5)));
  await page.getByText('Silence it…').click();
  const [form, fields] = [page.getByRole('form'), page.getByLabel('Names')];
  await form.getByText('It matches 6 active watches').waitFor();
  const patterns = await fields.evaluateAll((all) => all.map(({ value }) => value));
  assert.deepEqual(patterns.toSorted(), ['sale:eu:*', 'site']);
  await fields.nth(patterns.indexOf('site')).fill('*');
  await form.getByText('This silences everything').waitFor();
  await fields.nth(patterns.indexOf('site')).fill('site');
  await fields.nth(patterns.indexOf('sale:eu:*')).fill('sale:eu:?');
  await form.getByText('It matches 4 active watches').waitFor();
  await page.getByLabel('For (').fill('3h');
  await page.getByLabel('Reason').fill(HOSTILE);
  await press(page, 'Silence');
  await shows(page, '.heading .mark', ['Silenced']);
  const { silences } = await own.send('GET', 'silences');
  const lengths = silences.map(({ from, until }) => Date.parse(until) - Date.parse(from));
  assert.deepEqual(lengths, [10_800_000, 10_800_000]);

  const next = await open(t, at(own));
  await shows(next, '.incident .mark', ['Silenced']);
  await next.getByRole('link', { name: '2 silences in force' }).click();
  await shows(next, '.silences li p > .label', [HOSTILE, HOSTILE]);
  await press(next, 'Lift sale:eu:?');
  await shows(next, '.silences h3', ['site']);
  await next.getByRole('link', { name: 'Incidents' }).click();
  await next.getByRole('link', { name: '1 silence in force' }).waitFor();
  await shows(next, '.incident .mark', []);
});

test('a silence can be planned, in the reader’s zone', async (t) => {
  const own = await serverFor(t);
  const page = await open(t, at(own, 'silences'), { timezoneId: 'Asia/Tokyo' });
  await page.getByText('Nothing is silenced').waitFor();
  const year = new Date().getFullYear() + 1;
  await page.getByLabel('Names').fill(' shop:* ');
  await page.getByLabel('From').fill(`${year}-12-24T09:00`);
  await page.getByLabel('For (').fill('3d');
  await press(page, 'Silence');
  await shows(page, '[aria-label=Planned] h3', ['shop:*']);
  const [{ from, until }] = (await own.send('GET', 'silences')).silences;
  assert.deepEqual([from, until], [`${year}-12-24T00:00:00Z`, `${year}-12-27T00:00:00Z`]);
});

test('someone who may only read is told what is needed, and can go on with a token', async (t) => {
  const guarded = await serverFor(t, '--write-token', 'writer');
  await watch(guarded, 'site', spike(9000));
  await guarded.send('PUT', 'silences/other', { match: 'other', until: '1h' });
  const page = await open(t, at(guarded, 'silences'));
  await page.getByText('needs a token with the right to write').waitFor();
  await shows(page, '.silences h3', ['other']);
  await shows(page, 'main button:visible', ['Enter a token']);

  await page.goto(linkTo(guarded, await incidentOf(guarded, 'site')));
  await page.getByText('Answering an incident needs a token with the right to write').waitFor();
  await shows(page, '.answer button', ['Enter a token']);
  await press(page, 'Enter a token');
  await page.locator('.token input:focus').waitFor();
  await page.keyboard.type('writer\n');
  await press(page, 'Mark seen');
  await shows(page, '.heading .mark', ['Seen']);
});

test('a customer’s token shows only their part of an incident, and of the watches', async (t) => {
  const config = join(server.dir, 'tokens.toml');
  writeFileSync(config, "[[token]]\ntoken = 'c1'\ncan = ['read']\nmatch = 'link:c1:*'");
  const shared = await serverFor(t, '--watch', '1h', '--write-token', 'w', '--config', config);
  await watchAll(shared, [...family('link:c1', 2), ...family('link:c2', 3)], () => spike(9000));
  await incidentOf(shared, '*', 5);
  const page = await open(t, at(shared));
  await page.locator('.token input:focus').waitFor();
  await page.keyboard.type('c1\n');
  await page.getByText('2 active watches').waitFor();
  await page.locator('.incident', { hasText: '2 distributions' }).click();
  await page.getByText('2 anomalies').waitFor();
  await page.getByText('needs a token with the right to write').waitFor();
  assert.doesNotMatch(await page.locator('main').textContent(), /c2/);
});

test('a verdict that fails says so, and keeps its comment for another try', async (t) => {
  await watch(server, 'flaky', spike(9000, 'retry'));
  const proxy = await proxyFor(t, server);
  const json = { error: { code: 'unavailable', message: 'Redis is away' } };
  proxy.intercept = (path) => path.includes('/verdict') && { status: 503, json };
  const page = await open(t, linkTo(proxy, await incidentOf(server, 'flaky')));
  await page.getByLabel('Comment').fill('Ana has it');
  await press(page, 'Mark seen');
  await page.locator('.answer').getByRole('alert').getByText('Redis is away').waitFor();
  await shows(page, '.heading .mark', []);
  proxy.intercept = undefined;
  await press(page, 'Mark seen');
  await shows(page, '.said .label', ['Ana has it']);
});

test('a link to an incident that is gone says so', async (t) => {
  const page = await open(t, linkTo(server, { id: 'gone' }));
  await page.getByText('No such incident').waitFor();
});
