import assert from 'node:assert/strict';
import { after, test } from 'node:test';

import { choose, panel, teach, titles } from './feed-data.js';
import { at, eventually, open, serverFor, shows } from './support.js';

const server = await serverFor({ after });
await teach(server, 'videos');

const feed = (query) => at(server, 'feed', { name: 'videos', ...query });
const row = (page, title) => page.locator(`.slots > li:has(h3 :text-is("${title}"))`);
const explained = (page, title, part) => row(page, title).locator(part).allTextContents();
const rounded = (size) =>
  size.toLocaleString(
    'en',
    size < 10 ? { maximumSignificantDigits: 2 } : { maximumFractionDigits: 0 },
  );

test('each item says what put it on the page, with the figures of the service @firefox', async (t) => {
  const choices = { viewer: 'v1', segment: 'JP', order: 'top' };
  const page = await open(t, feed(choices));
  await shows(page, '.preview h2', ['A page for v1 in JP']);
  const query = new URLSearchParams({ ...choices, explain: true, record: false });
  const { items } = await server.send('GET', `catalogs/videos/feed?${query}`);
  const leaders = items.slice(0, 3);
  assert.deepEqual(
    (await titles(page)).slice(0, 3),
    leaders.map(({ data }) => data.title),
  );

  for (const [title, origin, source] of [
    ['Story 1', ['Related to Story 0, which they clicked.'], 'related'],
    ['Song 3', [], 'segment'],
    ['Song 0', [], 'popularity'],
  ]) {
    const { why } = leaders.find(({ data }) => data.title === title);
    const reason = `${why.reason[0].toUpperCase()}${why.reason.slice(1)}.`;
    assert.deepEqual(await explained(page, title, '.reason'), [reason]);
    assert.deepEqual(await explained(page, title, '.origin'), origin);
    const figure = rounded(why.sources[source]);
    assert.deepEqual(await explained(page, title, `.term.from-${source}`), [`${source} ${figure}`]);
    assert.deepEqual(await explained(page, title, '.why b'), [`Weight ${rounded(why.weight)}`]);

    const widthOf = async (part) => (await row(page, title).locator(part).boundingBox()).width;
    const drawn = (await widthOf(`i.from-${source}`)) / (await widthOf('.track'));
    const wanted = (why.sources[source] * why.taste) / leaders[0].why.weight;
    assert.ok(Math.abs(drawn - wanted) < 0.03, `${title}: ${drawn} of the bar, for ${wanted}`);
  }
});

test('pinned and exploring slots are told from the others', async (t) => {
  const page = await open(t, feed({ order: 'top', explore: '0.25', pin: 'news-9:2' }));
  await shows(page, '.slots > li:nth-child(2) :is(h3, .slot-tag)', ['Story 9', 'Pinned']);
  assert.deepEqual(await explained(page, 'Story 9', '.reason'), ['Pinned']);
  assert.equal(await page.locator('.slot-tag', { hasText: 'Exploring' }).count(), 6);
});

test('a viewer’s taste, clicks and mutes are shown, and a stranger is called one', async (t) => {
  const page = await open(t, feed({ viewer: 'v1' }));
  await shows(page, '.taste li', ['music1 dislike', 'news1 click'].reverse());
  await shows(page, '.clicks a', ['Story 0']);
  await shows(page, '.mutes li', ['channel: c2']);
  await choose(page, 'Viewer', '../v1');
  await panel(page, 'This viewer').getByText('Nothing is known of ../v1').waitFor();
  await choose(page, 'Viewer', '');
  assert.equal(await panel(page, 'This viewer').isVisible(), false);
});

test('a preview stores nothing', async (t) => {
  const own = await serverFor(t);
  await teach(own, 'videos');
  await own.send('PUT', 'catalogs/videos/policy', { pin: [{ id: 'news-9', slot: 9 }] });
  await own.count('clicks', { music: 1e6, news: 1e6 }, { half_life: '1m', decay: 'poisson' });
  // An export has what is stored of a distribution, and not what it has faded to.
  const stored = async () => ({
    exported: (await (await fetch(`${own.url}/v1/export`)).text()).split('\n').slice(1).sort(),
    viewer: await own.send('GET', 'viewers/v1'),
    stats: await own.send('GET', 'catalogs/videos/stats'),
    stranger: (await fetch(`${own.url}/v1/viewers/v2`)).status,
  });
  const before = await stored();
  assert.deepEqual([before.viewer.catalogs[0].served, before.stranger], [[], 404]);

  const page = await open(t, at(own, 'feed', { name: 'videos', viewer: 'v1', segment: 'JP' }));
  await page.locator('.slots a').first().click();
  await page.getByText('It is on offer').waitFor();
  await page.goBack();
  await choose(page, 'Viewer', 'v2');
  await choose(page, 'Weights from', 'clicks');
  assert.equal(await page.locator('.cards li').count(), 24);
  assert.deepEqual(await stored(), before);
});

test('rules shape the page, and the address and the back button keep them @firefox', async (t) => {
  const page = await open(t, feed({}));
  await page.getByText('Rules and ranking').click();
  await page.getByText('The items on this page have category, channel, minutes.').waitFor();
  await page.getByLabel('Order').selectOption('top');
  await choose(page, 'Filter', 'category:music, minutes<:3');
  await eventually(async () =>
    assert.deepEqual(await titles(page), ['Song 0', 'Song 1', 'Song 3', 'Song 2']),
  );
  await page.getByText('Only 4 items could be drawn').waitFor();
  await choose(page, 'Caps', 'channel:1');
  await shows(page, '.preview h3', ['Song 0', 'Song 1', 'Song 2']);

  await page.reload();
  await shows(page, '.preview h3', ['Song 0', 'Song 1', 'Song 2']);
  assert.equal(await page.getByLabel('Filter').inputValue(), 'category:music, minutes<:3');
  await page.goBack();
  await shows(page, '.preview h3', ['Song 0', 'Song 1', 'Song 3', 'Song 2']);

  // At this focus any other order has a chance of under one in ten million.
  await page.getByLabel('Order').selectOption('draw');
  await choose(page, 'Explore', '0');
  await choose(page, 'Focus', '100');
  assert.deepEqual(await titles(page), ['Song 0', 'Song 1', 'Song 3', 'Song 2']);
  await choose(page, 'Filter', '{"channel": "none, really"}');
  await page.getByText('Nothing qualifies').waitFor();
});

test('what the server refuses is said beside its field, and warnings above the page', async (t) => {
  const page = await open(t, feed({ filter: 'focus' }));
  await shows(page, '.for-filter .refusal', [
    'Filter is “focus”; write it like region:US, channel!:x, seconds<:600 or seconds>:60.',
  ]);
  await choose(page, 'Filter', '');
  for (const [caption, name, value] of [
    ['Filter', 'filter', 'minutes<:few'],
    ['Filter', 'filter', '{"channel"'],
    ['Caps', 'max_per', 'channel'],
    ['Caps', 'max_per', 'channel:0'],
    ['Pins', 'pin', 'news-1:25'],
    ['Pins', 'pin', 'news-1:1, news-2:1'],
    ['Focus', 'focus', '101'],
    ['Explore', 'explore', '8%'],
    ['Viewer', 'viewer', 'v'.repeat(600)],
    ['Segment', 'segment', 's'.repeat(600)],
    ['Weights from', 'distribution', 'd'.repeat(600)],
  ]) {
    await choose(page, caption, value);
    assert.equal(await page.locator(`.for-${name} [aria-invalid=true]`).count(), 1, value);
    assert.equal(await page.locator(`.for-${name} .refusal`).isVisible(), true, value);
    assert.equal(await page.locator('.feed.stale').count(), 1);
    await choose(page, caption, '');
    assert.equal(await page.locator('.stale, .problem, [aria-invalid=true]').count(), 0);
  }

  await choose(page, 'Filter', 'colour!:red');
  await choose(page, 'Pins', 'gone:1');
  await shows(page, '.caution strong', ['Check the filter', 'A pin was skipped', 'Preview only']);
  await page.locator('.caution', { hasText: '“colour”' }).waitFor();
});

test('what is popular moves on while the page holds still, whatever the policy pins or caps', async (t) => {
  await teach(server, 'ruled');
  const policy = { pin: [{ id: 'news-9', slot: 1 }], max_per: { category: 1 }, focus: 2 };
  await server.send('PUT', 'catalogs/ruled/policy', policy);
  const page = await open(t, feed({ name: 'ruled', segment: 'JP' }));
  const popular = ['Song 0100', 'Song 160', 'Song 350', 'Story 021', 'Story 120'];
  await shows(page, '.ranking.from-popularity li', popular);
  await shows(page, '.ranking.from-segment a', ['Song 3']);
  const facts = await panel(page, 'Policy').locator('dl > div').allTextContents();
  for (const fact of ['Half-life of popularitynever', 'Capscategory:1', 'Pinsnews-9:1', 'Focus2'])
    assert.ok(facts.includes(fact), fact);
  assert.equal(await page.getByLabel('Focus').getAttribute('placeholder'), '2');

  const drawn = await titles(page);
  await server.send('POST', 'catalogs/ruled/feedback', { item: 'music-7', by: 5000 });
  await shows(page, '.ranking.from-popularity li', ['Song 75,000', ...popular]);
  assert.deepEqual(await titles(page), drawn);
});

test('what is popular does not depend on the policy’s filter or its rules on age', async (t) => {
  await server.send('PUT', 'catalogs/aged', [
    { id: 'classic', category: 'film', published: '2001-01-01T00:00:00Z' },
    ...Array.from({ length: 40 }, (_, id) => ({ id, category: 'clip', published: new Date() })),
  ]);
  await server.send('POST', 'catalogs/aged/feedback', { item: 'classic', by: 9, segment: 'JP' });
  const none = { age_half_life: null, filter: null, newer_than: null };
  const rules = [{ age_half_life: '1d' }, { filter: { category: 'clip' } }, { newer_than: '1d' }];
  for (const rule of rules) {
    await server.send('PUT', 'catalogs/aged/policy', { ...none, ...rule });
    const page = await open(t, feed({ name: 'aged', segment: 'JP' }));
    await shows(page, '.ranking.from-popularity li', ['classic9']);
    await shows(page, '.ranking.from-segment a', ['classic']);
    await page.locator('.slots').waitFor();
  }
});

test('the viewers and segments that a site has counted are offered', async (t) => {
  await teach(server, 'offering');
  await server.count('offering:viewers', { v1: 1, 'reader-1': 5 });
  await server.count('offering:segments', { JP: 1 });
  const page = await open(t, feed({ name: 'offering' }));
  await shows(page, '.hint button', ['reader-1', 'v1', 'JP']);
  await page.getByRole('button', { name: 'v1' }).press('Enter');
  await shows(page, '.preview h2', ['A page for v1']);
  await shows(page, ':focus[aria-pressed=true]', ['v1']);
  await page.getByRole('button', { name: 'JP' }).click();
  await shows(page, '.preview h2', ['A page for v1 in JP']);
  await page.getByRole('button', { name: 'v1' }).click();
  await shows(page, '.preview h2', ['A page for a stranger in JP']);
});

test('a catalog with the longest name there can be has its page too', async (t) => {
  const name = 'n'.repeat(512);
  await teach(server, name);
  const page = await open(t, feed({ name, order: 'top' }));
  await shows(page, '.slots > li:first-child h3', ['Song 0']);
});

test('a released address still gives the weights of its distribution', async (t) => {
  await server.count('clicks', { music: 300, news: 100 });
  const page = await open(t, feed({ distribution: 'clicks', segment: 'JP' }));
  await shows(page, '.bars b', ['300', '100']);
  assert.equal(await page.getByLabel('Segment').isDisabled(), true);
  await choose(page, 'Weights from', '');
  await shows(page, '.preview h2', ['A page for a stranger in JP']);
  assert.equal(await page.locator('.slots > li').count(), 24);
});
