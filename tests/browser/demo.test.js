import assert from 'node:assert/strict';
import { after, test } from 'node:test';

import { titles } from './feed-data.js';
import { assertAccessible, at, eventually, open, serverFor, shows } from './support.js';

const demo = await serverFor({ after }, '--demo');
// The demo answers only after its backfill, which on a busy machine can outlast a page's timeout.
await demo.send('GET', 'distributions');

/** Opens the first page, and follows one of its links as a newcomer would. */
async function follow(t, name, options) {
  const page = await open(t, at(demo), options);
  await page.getByText('its data is synthetic').waitFor();
  await page.getByRole('link', { name }).first().click();
  await page.getByText('Synthetic data', { exact: true }).waitFor();
  return page;
}

test('the demo opens on incidents of every kind, and on one with many distributions', async (t) => {
  const page = await open(t, at(demo));
  await eventually(async () => {
    const kinds = await page.locator('.incident .kind').allTextContents();
    assert.equal(new Set(kinds).size, 4);
  });
  await page.locator('.incident', { hasText: 'synthetic:site:visits' }).getByText('BR').waitFor();
  const pages = page.locator('.incident', { hasText: 'synthetic:page:*' });
  await pages.getByText('12 distributions').waitFor();
  await pages.click();
  await page.locator('.cause', { hasText: /^crawler is/ }).waitFor();
});

test('it leads to forgetting and to a riser', async (t) => {
  const bursts = await follow(t, 'bursts being forgotten');
  let highest = 0;
  await eventually(async () => {
    const [figure] = /[\d,.]+/.exec(await bursts.locator('.size').textContent());
    const total = Number(figure.replaceAll(',', ''));
    highest = Math.max(highest, total);
    assert.ok(total < 0.9 * highest);
  });
  const clicks = await follow(t, 'a category on the rise');
  await clicks.locator('.rising tbody th').first().waitFor();
});

test('it leads to a feed that follows the clicks by itself', async (t) => {
  const page = await follow(t, 'a feed that follows the clicks');
  await page.locator('.cards li').nth(23).waitFor();
  assert.equal(await page.getByLabel('Weights from').inputValue(), 'synthetic:clicks-by-category');
  const first = await titles(page);
  await eventually(async () => assert.notDeepEqual(await titles(page), first));
  await assertAccessible(page);
});

test('it leads to a viewer with a taste, and on to related items, with no typing', async (t) => {
  for (const colorScheme of ['light', 'dark']) {
    const page = await follow(t, 'a feed that learns', { colorScheme });
    await page.getByRole('button', { name: 'music-lover' }).click();
    await shows(page, '.taste li:first-child .label', ['music']);
    await page.getByText('Rules and ranking').click();
    await assertAccessible(page);
    await page.locator('.origin a').first().click();
    await page.getByText('They have clicked it').waitFor();
    await page.locator('.ranking a').first().waitFor();
    await assertAccessible(page);
  }
});
