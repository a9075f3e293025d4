import assert from 'node:assert/strict';
import { after, test } from 'node:test';

import { HOSTILE, at, eventually, open, serverFor, shows } from './support.js';

const server = await serverFor({ after });
const videos = ['music', 'news', 'unseen'].flatMap((category) =>
  Array.from({ length: 100 }, (_, n) => ({ id: `${category}-${n}`, category, score: 2 })),
);
await server.send('PUT', 'catalogs/videos', videos);
await server.count('browsers', { firefox: 5 });
await server.count('clicks', { music: 300, news: 100, other: 1 });

const ids = (page) => page.locator('.cards .note .label').allTextContents();

test('24 cards stand beside the weights that drew them, and refresh draws others', async (t) => {
  const page = await open(t, at(server, 'feeds'));
  await page.getByRole('link', { name: 'videos' }).click();
  await shows(page, '.bars .label', ['music', 'news', 'unseen']);
  await shows(page, '.bars b', ['300', '100', '1']);
  assert.equal(await page.getByLabel('Weights from').inputValue(), 'clicks');

  const first = await ids(page);
  assert.equal(new Set(first).size, 24);
  const drawn = ['music', 'news', 'unseen'].map((name) =>
    first.filter((id) => id.startsWith(name)),
  );
  await shows(
    page,
    '.bars .note',
    drawn.map(({ length }) => String(length)),
  );

  await page.getByRole('button', { name: 'Refresh' }).press('Enter');
  await eventually(async () => assert.notDeepEqual(await ids(page), first));
  await shows(page, ':focus', ['Refresh']);
});

test('the weights can come from another distribution, a missing one, or scores', async (t) => {
  // Another category has a chance of 48 in 1e15 to get a card.
  await server.count('newsy', { news: 1e15 });
  const page = await open(t, at(server, 'feed', { name: 'videos', distribution: 'nobody' }));
  await page.getByText('every category weighs 1').waitFor();
  await shows(page, '.bars b', ['1', '1', '1']);
  await page.getByLabel('Weights from').fill('newsy');
  await page.keyboard.press('Enter');
  await shows(page, '.cards .category', Array(24).fill('news'));
  await page.getByLabel('Weights from').fill('');
  await page.keyboard.press('Enter');
  await shows(page, '.bars b', ['200', '200', '200']);
  await page.reload();
  await shows(page, '.bars b', ['200', '200', '200']);
});

test('an item is text, whatever its data holds', async (t) => {
  const url = `${server.url}/planted.png`;
  await server.send('PUT', 'catalogs/odd', [
    { id: HOSTILE, category: HOSTILE, data: { title: HOSTILE, url, image: url, thumbnail: url } },
    { id: 'null', data: null },
    { id: 'nested', data: { title: { toString: 1 } } },
    { id: 'plain', data: 'only text' },
  ]);
  const page = await open(t, at(server, 'feed', { name: 'odd', distribution: 'clicks' }));
  await shows(page, '.bars b', ['1', '1']);
  const titles = await page.locator('.cards h3').allTextContents();
  assert.deepEqual(titles.sort(), [HOSTILE, 'nested', 'null', 'only text']);
  assert.equal(await page.locator('main :is(img, a, [src], [href])').count(), 0);
});

test('among thousands of long categories, those drawn have their weights', async (t) => {
  const category = (n) => `${'é'.repeat(200)}${n}`;
  const items = Array.from({ length: 2000 }, (_, n) => ({ id: n, category: category(n) }));
  await server.send('PUT', 'catalogs/wide', items);
  await server.count('wide', { [category(999)]: 9_999_999 });
  const page = await open(t, at(server, 'feed', { name: 'wide', distribution: 'wide' }));
  await shows(page, '.bars li:first-child > :is(.label, b)', [category(999), '9,999,999']);
});

test('a missing or empty catalog says how to load one', async (t) => {
  const page = await open(t, at(server, 'feed', { name: 'soon' }));
  await page.getByText('No such catalog').waitFor();
  await server.send('PUT', 'catalogs/soon?allow_empty=true', []);
  await page.getByRole('button', { name: 'Refresh' }).click();
  await page.getByText('Nothing to draw').waitFor();
  await page.getByText('forgettable catalog load soon').waitFor();
});
