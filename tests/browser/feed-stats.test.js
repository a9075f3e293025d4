// How a feed is doing: the click rate by variant, and an item's clicks against the times it was shown.

import assert from 'node:assert/strict';
import { after, test } from 'node:test';

import { panel, teach } from './feed-data.js';
import {
  PHONE,
  assertAccessible,
  assertFits,
  assertTouchable,
  at,
  eventually,
  fact,
  open,
  proxyFor,
  serverFor,
  shows,
} from './support.js';

const server = await serverFor({ after });

/** Serves pages of the same two items, and clicks `news-7` on some of them. */
async function serve(name, { pages, clicks, ...label }) {
  for (let n = 0; n < pages; n++) {
    const options = { among: ['news-7', 'news-8'], ...label };
    const { page } = await server.send('POST', `catalogs/${name}/feed`, options);
    if (n < clicks)
      await server.send('POST', `catalogs/${name}/feedback`, { item: 'news-7', page });
  }
}

const cells = (variant) => `.stats tr[data-key=${variant}] td`;

test('each variant has its click rate and margin, which keep up with the site @firefox', async (t) => {
  await teach(server, 'videos');
  const page = await open(t, at(server, 'feed', { name: 'videos' }));
  await page.locator('.slots').waitFor();
  await page.getByText('No page was served in this time').waitFor();

  await serve('videos', { pages: 20, clicks: 5 });
  await serve('videos', { pages: 10, clicks: 8, variant: 'bold' });
  await shows(page, `${cells('bold')}:nth-child(n+4)`, ['8', '20', '10']);
  const { variants } = await server.send('GET', 'catalogs/videos/stats');
  const of = (name) => variants.find(({ variant }) => variant === name);
  const margin = (name) => `±${(100 * of(name).margin).toFixed(2)}%`;
  await shows(page, cells('default'), ['12.50%', margin('default'), '5', '40', '20']);
  await shows(page, cells('bold'), ['40.00%', margin('bold'), '8', '20', '10']);
  await page.getByText('These pages had 2 different items').waitFor();

  // The bands share one scale, which ends where the highest does.
  const scale = 0.4 + of('bold').margin;
  for (const { variant, click_rate, margin: half } of variants) {
    const box = (part) => page.locator(`.stats [data-key=${variant}] ${part}`).boundingBox();
    await eventually(async () => {
      const [track, band, mark] = await Promise.all(['.track', 'i', 'u'].map(box));
      const drawn = [band.x, mark.x + 1, band.x + band.width].map(
        (x) => (scale * (x - track.x)) / track.width,
      );
      const wanted = [Math.max(0, click_rate - half), click_rate, click_rate + half];
      const isClose = drawn.every((rate, n) => Math.abs(rate - wanted[n]) < 0.01);
      assert.ok(isClose, `${variant}: ${drawn} for ${wanted}`);
    });
  }
  await assertAccessible(page);
});

test('the period is in the address, and large figures fit a phone @firefox', async (t) => {
  await teach(server, 'busy');
  const proxy = await proxyFor(t, server);
  const month = { pages: 399_999, shown: 9_599_976, clicked: 1_199_997, click_rate: 0.125 };
  const variants = [
    { variant: 'month', ...month, margin: 0.0002 },
    { variant: 'bare', pages: 3, shown: 0, clicked: 0, click_rate: 0, margin: 0 },
  ];
  proxy.intercept = (path) =>
    path.endsWith('/stats?since=30d') && { json: { variants, items_shown: 60 } };
  const page = await open(t, at(proxy, 'feed', { name: 'busy' }), PHONE);
  await page.getByText('No page was served in this time').waitFor();
  await panel(page, 'Click rate').getByRole('button', { name: '30 days' }).click();
  await shows(page, cells('bare'), ['–', '–', '0', '0', '3']);
  await page.reload();
  await shows(page, cells('month'), ['12.50%', '±0.02%', '1,199,997', '9,599,976', '399,999']);
  await shows(page, '.stats [aria-pressed=true]', ['30 days']);
  await page.locator('.slots').waitFor();
  await assertFits(page);
  await assertTouchable(page);
});

test('a period that the server refuses leaves the preview working', async (t) => {
  await teach(server, 'odd');
  const page = await open(t, at(server, 'feed', { name: 'odd', since: 'soon' }));
  await panel(page, 'Click rate').getByText('The server refused that').waitFor();
  await page.locator('.slots').waitFor();
  await page.getByRole('button', { name: '7 days' }).click();
  await page.getByText('No page was served in this time').waitFor();
});

test('an item has its clicks against the times it was shown', async (t) => {
  await teach(server, 'counted');
  await serve('counted', { pages: 20, clicks: 5 });
  const terms = ['Recent clicks', 'Times shown', 'Clicks per 100 shown'];
  const page = await open(t, at(server, 'feed', { name: 'counted', item: 'news-7' }));
  await eventually(async () =>
    assert.deepEqual(await Promise.all(terms.map((term) => fact(page, term))), ['5', '20', '25']),
  );
  await page.goto(at(server, 'feed', { name: 'counted', item: 'music-0' }));
  await shows(page, 'h1', ['Song 0']);
  assert.equal(await fact(page, 'Times shown'), '0');
  assert.equal(await page.getByText('Clicks per 100 shown').count(), 0);
});
