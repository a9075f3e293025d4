import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, test } from 'node:test';

import { choose } from './feed-data.js';
import { at, eventually, open, serverFor, shows } from './support.js';

const server = await serverFor({ after });
const videos = ['music', 'news', 'unseen'].flatMap((category) =>
  Array.from({ length: 100 }, (_, n) => ({ id: `${category}-${n}`, category, score: 2 })),
);
await server.send('PUT', 'catalogs/videos', videos);
await server.count('browsers', { firefox: 5 });
await server.count('clicks', { music: 300, news: 100, other: 1 });

const ids = (page) => page.locator('.cards .note .label').allTextContents();

test('24 cards stand beside the weights that drew them, and refresh draws others @firefox', async (t) => {
  const page = await open(t, at(server, 'feeds'));
  await page.getByRole('link', { name: 'videos' }).click();
  await choose(page, 'Weights from', 'clicks');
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

test('a catalog with no feedback shows the page of a stranger, and guesses no distribution', async (t) => {
  await server.send('PUT', 'catalogs/fresh', [
    { id: 'song', category: 'music', score: 2 },
    { id: 'story', category: 'news', score: 3 },
  ]);
  const url = at(server, 'feed', { name: 'fresh', order: 'top' });
  const page = await open(t, url);
  // By the distribution `clicks`, which fits these categories, the song would come first.
  await shows(page, '.cards h3', ['story', 'song']);
  assert.equal(await page.getByLabel('Weights from').inputValue(), '');
  assert.equal(page.url(), url);
  await server.send('POST', 'catalogs/fresh/feedback', { item: 'song' });
  await page.getByRole('button', { name: 'Refresh' }).click();
  await page.locator('.slots').waitFor();
});

test('a missing distribution comes with the command that mends it', async (t) => {
  const page = await open(t, at(server, 'feed', { name: 'videos', distribution: "it's new" }));
  await server.run(page.locator('.caution code'));
  await eventually(async () => {
    await page.getByRole('button', { name: 'Refresh' }).click();
    await page.locator('.preview[aria-busy=false]').waitFor();
    assert.equal(await page.locator('.caution').count(), 0);
  });
  await page.getByText('Each weight is a category’s decayed count').waitFor();
});

test('the weights can come from another distribution, a missing one, or scores', async (t) => {
  // Another category has a chance of 48 in 1e15 to get a card.
  await server.count('newsy', { news: 1e15 });
  const page = await open(t, at(server, 'feed', { name: 'videos', distribution: 'nobody' }));
  await page.getByText('every category weighs 1').waitFor();
  await shows(page, '.bars b', ['1', '1', '1']);
  await choose(page, 'Weights from', 'newsy');
  await shows(page, '.cards .category', Array(24).fill('news'));
  await choose(page, 'Weights from', '');
  await shows(page, '.bars b', ['200', '200', '200']);
  await page.reload();
  await shows(page, '.bars b', ['200', '200', '200']);
});

test('a distribution that is missing, or shares no category, is said to be ignored', async (t) => {
  const page = await open(t, at(server, 'feed', { name: 'videos', distribution: 'nobody' }));
  for (const [name, fault] of [
    ['nobody', 'does not exist'],
    ['browsers', 'has no bin that is a category'],
  ]) {
    await choose(page, 'Weights from', name);
    await page.locator('.caution', { hasText: `“${name}” ${fault}` }).waitFor();
    await page.getByText('every category weighs 1').waitFor();
  }
  await choose(page, 'Weights from', 'clicks');
  await shows(page, '.caution', []);
});

test('among thousands of long categories, those drawn have their weights', async (t) => {
  const category = (n) => `${'é'.repeat(200)}${n}`;
  const items = Array.from({ length: 2000 }, (_, n) => ({ id: n, category: category(n) }));
  await server.send('PUT', 'catalogs/wide', items);
  await server.count('wide', { [category(999)]: 9_999_999 });
  const page = await open(t, at(server, 'feed', { name: 'wide', distribution: 'wide' }));
  await page.locator('.bars li:first-child button').click();
  await shows(page, '.bars li:first-child :is(.label, b)', [category(999), '9,999,999']);
});

test('a missing or empty catalog says how to load one', async (t) => {
  const page = await open(t, at(server, 'feed', { name: 'soon' }));
  await page.getByText('No such catalog').waitFor();
  await server.send('PUT', 'catalogs/soon?allow_empty=true', []);
  await page.getByText('Nothing to draw').waitFor();
  writeFileSync(join(server.dir, 'items.csv'), 'id,title\na,First\n');
  await server.run(page.locator('.empty code'));
  await page.getByRole('button', { name: 'Refresh' }).click();
  await shows(page, '.cards h3', ['First']);
});
