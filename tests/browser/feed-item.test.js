import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { setTimeout as pause } from 'node:timers/promises';

import { enter, panel, teach, titles } from './feed-data.js';
import { at, fact, open, serverFor, shows } from './support.js';

const server = await serverFor({ after });
await teach(server, 'videos');

const item = (id, query) => at(server, 'feed', { name: 'videos', item: id, ...query });

test('an item shows what was learned of it, and leads on to related ones and back', async (t) => {
  const page = await open(t, at(server, 'feed', { name: 'videos', viewer: 'v1', order: 'top' }));
  await page.locator('.slots').getByRole('link', { name: 'Story 1', exact: true }).click();
  await shows(page, 'h1', ['Story 1']);
  assert.equal(await fact(page, 'Recent clicks'), '20');
  assert.equal(await fact(page, 'Share of all clicks'), '8.0%');
  await shows(page, '.fields-of-item > div', [
    'idnews-1',
    'categorynews',
    'channelc1',
    'minutes1',
    'titleStory 1',
  ]);
  await page.getByText('By weight it is number 1.').waitFor();
  await page.getByText('Related to Story 0, which they clicked.').waitFor();
  await shows(page, '.ranking li', ['Story 0100.0%']);

  await panel(page, 'Related items').getByRole('link').click();
  await shows(page, '.ranking li', ['Story 1100.0%']);
  await page.getByRole('link', { name: '← videos' }).click();
  await shows(page, '.preview h2', ['A page for v1']);
  assert.equal(await page.getByLabel('Order').inputValue(), 'top');
});

test('coming back from an item finds the same page, at that item @firefox', async (t) => {
  const page = await open(t, at(server, 'feed', { name: 'videos', focus: '0' }));
  const last = page.locator('.slots h3 a').nth(23);
  await last.waitFor();
  const drawn = await titles(page);
  await last.press('Enter');
  await page.getByText('It is on offer').waitFor();
  await page.goBack();
  await shows(page, 'a:focus', drawn.slice(23));
  assert.deepEqual(await titles(page), drawn);
  await page.getByRole('button', { name: 'Refresh' }).click();
  await page.locator('.preview[aria-busy=false]').waitFor();
  assert.notDeepEqual(await titles(page), drawn);
});

test('what an old log taught is shown as it stood at the latest click', async (t) => {
  await server.send('PUT', 'catalogs/old', [{ id: 'a' }, { id: 'b' }, { id: 'c' }]);
  const visit = (viewer, ids) =>
    ids.map((id) => ({ viewer, item: id, at: '2013-08-01T00:00:00Z' }));
  const log = [...['b', 'b', 'b', 'c'].entries()].flatMap(([n, id]) => visit(`v${n}`, ['a', id]));
  await server.send('POST', 'catalogs/old/feedback', log);
  const page = await open(t, item('a', { name: 'old' }));
  await shows(page, '.ranking li', ['b75.0%', 'c25.0%']);
  assert.equal(await fact(page, 'Recent clicks'), '4');
  await page.getByRole('link', { name: '← old' }).click();
  await shows(page, '.ranking.from-popularity li', ['a4', 'b3', 'c1']);
});

test('an item that a viewer is not offered says why not', async (t) => {
  await server.send('PUT', 'catalogs/videos/blocks/music-6');
  await server.send('POST', 'catalogs/videos/items', [
    { id: 'worthless', score: 0 },
    { id: 'coming', published: '2099-01-01T00:00:00Z' },
    { id: 'over', expires: '2001-01-01T00:00:00Z' },
  ]);
  await server.send('GET', 'catalogs/videos/feed?viewer=v2&k=1&pin=news-3:1');
  const page = await open(t, at(server, 'feeds'));
  for (const [id, query, cause] of [
    ['news-0', { viewer: 'v1' }, 'They have clicked it.'],
    ['music-1', { viewer: 'v1' }, 'They have disliked it.'],
    ['music-2', { viewer: 'v1' }, 'They have muted channel: c2.'],
    ['news-3', { viewer: 'v2' }, 'They were served it lately.'],
    ['music-6', {}, 'It is blocked.'],
    ['worthless', {}, 'Its score is 0.'],
    ['coming', {}, 'It is not published yet.'],
    ['over', {}, 'It has expired.'],
    ['music-0', { filter: 'category:news' }, 'A filter rules it out'],
  ]) {
    await page.goto(item(id, query));
    await page.getByText(`It is not offered. ${cause}`).waitFor();
  }
});

test('a long number in an item’s data keeps every digit @firefox', async (t) => {
  const body = '[{"id": "a", "score": 1e15, "data": {"title": 1234567890123456789}}]';
  await fetch(`${server.url}/v1/catalogs/posts`, { method: 'PUT', body });
  const page = await open(t, at(server, 'feed', { name: 'posts', item: 'a' }));
  await shows(page, 'h1', ['1234567890123456789']);
  await shows(page, '.fields-of-item dd', ['a', '1234567890123456789']);
  assert.equal(await fact(page, 'Score'), '1.0e+15');
});

test('any id can be looked up, and a missing one says so', async (t) => {
  const ids = ['..', 'a/b?c#d', '-', 'v:1, 2', '[]'];
  const items = ids.map((id) => ({ id, data: { title: `Title of ${id}` } }));
  await server.send('POST', 'catalogs/videos/items', items);
  const page = await open(t, at(server, 'feed', { name: 'videos' }));
  for (const id of ids) {
    await enter(page, 'Title or id', id);
    await page.getByText('It is on offer').waitFor();
    await shows(page, 'h1', [`Title of ${id}`]);
    await page.goBack();
  }
  await enter(page, 'Title or id', 'nothing');
  await shows(page, '.matches', ['No item has nothing in its id, text or data.']);
  await page.goto(item('nothing'));
  await page.getByText('No such item').waitFor();
  await shows(page, 'h1', ['nothing']);
});

test('an item is found by its title, and Back returns to the matches @firefox', async (t) => {
  const films = {
    1535108: 'Elysium (2013)',
    1: 'Iron Man',
    2: 'Iron Man 3',
    3: '1984',
    1984: 'Up',
  };
  const items = Object.entries(films).map(([id, title]) => ({ id, data: { title } }));
  await server.send('PUT', 'catalogs/films', items);
  await server.send('POST', 'catalogs/films/feedback', { item: '2', by: 4 });
  const page = await open(t, at(server, 'feed', { name: 'films' }));
  await enter(page, 'Title or id', 'elysium');
  await shows(page, 'h1', ['Elysium (2013)']);
  await page.goBack();

  await enter(page, 'Title or id', '1984');
  await shows(page, '.matches a', ['Up', '1984']);
  await enter(page, 'Title or id', 'Iron Man');
  await shows(page, '.matches :is(a, b)', ['Iron Man 3', '4 clicks', 'Iron Man', '0 clicks']);
  await page.locator('.matches a').last().click();
  await shows(page, 'h1', ['Iron Man']);
  await page.goBack();
  await shows(page, '.matches a', ['Iron Man 3', 'Iron Man']);
});

test('related items have their share of the whole list, and a blocked one is marked', async (t) => {
  const others = Array.from({ length: 150 }, (_, n) => `other-${n}`);
  const items = ['hub', 'best', 'next', ...others].map((id) => ({ id }));
  await server.send('PUT', 'catalogs/wide', items);
  await server.send('PUT', 'catalogs/wide/blocks/next');
  // More items follow the hub than its list keeps.
  const followers = [...Array(30).fill('best'), ...Array(20).fill('next'), ...others];
  const log = followers.flatMap((id, n) => ['hub', id].map((one) => ({ viewer: n, item: one })));
  await server.send('POST', 'catalogs/wide/feedback', log);
  const page = await open(t, item('hub', { name: 'wide' }));
  await shows(page, '.ranking li:nth-child(-n+2)', ['best15.0%', 'nextBlocked10.0%']);
  await shows(page, '.ranking .tag', ['Blocked']);
});

test('a title opens when it is clicked straight after typing a viewer @firefox', async (t) => {
  const page = await open(t, at(server, 'feed', { name: 'videos', order: 'top' }));
  const first = page.locator('.slots h3 a').first();
  const title = await first.textContent();
  await page.getByLabel('Viewer', { exact: true }).pressSequentially('v1');
  await first.hover();
  await page.mouse.down();
  // The press commits the field. It lasts long enough for a page to be drawn, as a slow finger's does.
  await page.locator('.preview[aria-busy=true]').waitFor();
  await pause(1000);
  await page.mouse.up();
  await shows(page, 'h1', [title]);
  await panel(page, 'In the feed').getByText('for v1').waitFor();
});

test('what a viewer has clicked is on offer under `repeat`', async (t) => {
  const page = await open(t, item('news-0', { viewer: 'v1', repeat: 'true' }));
  await page.getByText('It is on offer').waitFor();
  await page.getByRole('link', { name: '← videos' }).click();
  await page.getByText('What they clicked may come again').waitFor();
  await page.getByLabel('Repeat').selectOption('false');
  await page.getByText('are not offered those again').waitFor();
});
