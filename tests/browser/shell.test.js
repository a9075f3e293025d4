// What all views share: tokens, path prefixes, small screens, colour schemes and the keyboard.

import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, test } from 'node:test';

import { panel, teach } from './feed-data.js';
import {
  PHONE,
  assertAccessible,
  assertFits,
  assertTouchable,
  at,
  eventually,
  open,
  proxyFor,
  serverFor,
  shows,
  visit,
} from './support.js';
import { during, spike, watch } from './traffic.js';

const LONG = 'w'.repeat(400);
const server = await serverFor({ after });
await server.count('country', { US: 30, JP: 10 });
const past = { ...during(60, 57, {}), ...during(40, 38, { US: 20, JP: 180 }), 20: { US: 40 } };
await watch(server, 'site', { ...past, ...spike(3000) });
// Six leaders of one size, whose labels would all want the same place.
const usual = Object.fromEntries([...'abcdef'].map((letter) => [LONG + letter, 1e12]));
await watch(server, LONG, { 0: { ...usual, [LONG]: 1e15 } }, { usual });
await watch(server, 'young', {}, { steps: 1 });
await server.send('PUT', `catalogs/${LONG}`, [{ id: LONG, category: LONG, score: 1e300 }]);
await server.send('PUT', 'silences/long', { match: `${LONG}?`, until: '1h', comment: LONG });
const longest = await eventually(async () => {
  const { incidents } = await server.send('GET', `incidents?match=${LONG}`);
  return incidents[0].id;
});
await server.send('POST', `incidents/${longest}/verdict`, { verdict: 'seen', comment: LONG });

/** Each view in its states, with something that it shows only when it is complete. */
const VIEWS = [
  ['', { since: '7d' }, '.results:has([aria-label=Ended]) svg'],
  ['', { match: 'young', since: '90m' }, '.verdict'],
  [`incidents/${longest}`, {}, 'main:has(.members td):has(.verdicts) .plot rect.chosen'],
  ['silences', {}, '.silences:has(.allowed) li'],
  ['distributions', {}, '.leading'],
  [
    'distribution',
    { name: LONG, to: 'country', bin: LONG },
    'main:has(.movers):has(.found b):has(.against) .key',
  ],
  ['distribution', { name: 'site' }, '.plot rect.chosen'],
  ['distribution', { name: 'young' }, '.caution'],
  ['distribution', { name: 'country', to: LONG.toUpperCase() }, '.problem'],
  ['distribution', { name: `no ${LONG}` }, '.empty code'],
  ['feeds', {}, '.names'],
  ['feed', { name: LONG }, 'main h3'],
];

/** Runs `check` on every view, with all its tables and forms open. */
async function forEachView(t, options, check) {
  const page = await open(t, at(server, 'none'), options);
  await check(page);
  for (const [view, query, ready] of VIEWS) {
    await visit(page, at(server, view, query));
    await page.locator(ready).first().waitFor();
    for (const summary of await page
      .locator('summary:visible', { hasText: /table|Silence/ })
      .all()) {
      await summary.click();
      await summary.locator('..').locator('table, .reach .label').first().waitFor();
    }
    await check(page);
  }
}

test('a token is asked for, checked, kept for the tab, and forgotten @firefox', async (t) => {
  const guarded = await serverFor(t, '--write-token', 'writer', '--read-token', 'reader');
  await guarded.count('secret', { a: 1 });
  const page = await open(t, at(guarded, 'distribution', { name: 'secret' }));
  const enter = async (token) => {
    await page.locator('.token input:focus').waitFor();
    await page.keyboard.type(`${token}\n`);
  };
  await enter('wrong');
  await page.getByText('does not know that token').waitFor();
  await enter('reader');
  await shows(page, '.bars .label', ['a']);
  await page.reload();
  await shows(page, '.bars .label', ['a']);
  assert.doesNotMatch(page.url(), /reader/);
  await page.getByRole('button', { name: 'Forget token' }).click();
  await shows(page, 'h1', ['This server needs a token']);
});

test('a page says which right it lacks, and shows all that its token allows', async (t) => {
  const config = join(server.dir, 'tokens.toml');
  writeFileSync(config, "[[token]]\ntoken = 'app'\ncan = ['feed']\nmatch = 'songs'");
  const guarded = await serverFor(t, '--write-token', 'writer', '--config', config);
  await teach(guarded, 'songs');
  const page = await open(t, at(guarded, 'feed', { name: 'songs', viewer: 'v1' }));
  const enter = async (button, token) => {
    await page.getByRole('button', { name: button }).click();
    await page.locator('.token input:focus').waitFor();
    await page.keyboard.type(`${token}\n`);
  };
  await page.getByText('needs a token with the right `feed`').waitFor();
  await enter('Enter a token', 'app');
  await page.locator('.preview h3').first().waitFor();
  await panel(page, 'This viewer').getByText('with the right to write').waitFor();
  await page.goto(at(guarded, 'feed', { name: 'films' }));
  await page.getByText('is outside this token').waitFor();
  await page.goto(at(guarded, 'feed', { name: 'songs', viewer: 'v1' }));
  await page.locator('.preview h3').first().waitFor();
  await enter('Use another token', 'writer');
  await panel(page, 'This viewer').getByText('Last clicks').waitFor();
});

test('a broken address says so', async (t) => {
  await shows(await open(t, `${server.url}/#/%E0%A4%A`), 'h1', ['No such page']);
});

test('a name that a browser would rewrite in a path is opened all the same', async (t) => {
  const dotted = await serverFor(t);
  await dotted.send('POST', 'increments', [{ distribution: '..', bin: 'up' }]);
  await shows(await open(t, at(dotted, 'distribution', { name: '..' })), '.bars .label', ['up']);
});

test('it works behind a path prefix, and so do its commands', async (t) => {
  const page = await open(t, `${(await proxyFor(t, server, '/tools/counts')).url}/`);
  await page.getByRole('link', { name: 'Spike in site' }).click();
  await page.getByRole('button', { name: 'Mark seen' }).click();
  await shows(page, '.heading .mark', ['Seen']);
  await page.locator('.charted a').click();
  await page.locator('.watched rect.chosen').waitFor();
  const advice = page.locator('code', { hasText: '/tools/counts' });
  assert.match(await server.run(advice), /baseline-half-life +never/);
});

for (const width of [PHONE.viewport.width, 700, 1000]) {
  test(`nothing overlaps or overflows at ${width} pixels, even with long names @firefox`, (t) =>
    forEachView(t, { viewport: { width, height: 700 } }, async (page) => {
      await assertFits(page);
      if (width === PHONE.viewport.width) await assertTouchable(page);
    }));
}

for (const colorScheme of ['light', 'dark']) {
  test(`every view follows a ${colorScheme} system, is legible, and names its controls @firefox`, (t) =>
    forEachView(t, { colorScheme }, async (page) => {
      const isDarkOnLight = await page.evaluate(() => {
        const { color, backgroundColor } = getComputedStyle(document.body);
        return Number(/\d+/.exec(color)) < Number(/\d+/.exec(backgroundColor));
      });
      assert.equal(isDarkOnLight, colorScheme === 'light');
      await assertAccessible(page);
    }));
}

test('the Tab key goes from the title through the filters to an incident, its answers and its chart @firefox', async (t) => {
  const page = await open(t, at(server, '', { match: 'site' }));
  await page.locator('.incident').waitFor();
  const tabThrough = async (names) => {
    for (const name of names) {
      await page.keyboard.press('Tab');
      const focused = () => {
        const { ariaLabel, labels, textContent } = document.activeElement;
        return ariaLabel ?? labels?.[0]?.textContent ?? textContent;
      };
      assert.equal(await page.evaluate(focused), name);
    }
  };
  await tabThrough(['1 silence in force']);
  await tabThrough(['Filter by name', 'Any kind', 'Spike', 'Drop', 'Silence', 'Mix']);
  await tabThrough(['Now', '1h', '6h', '1d', '7d', 'All', 'Routine too', 'Spike in site']);
  await page.keyboard.press('Enter');
  await shows(page, 'h1:focus', ['site']);
  await page.locator('.plot rect.chosen').waitFor();
  await page.getByLabel('Comment').waitFor();
  await tabThrough(['Comment', 'Mark seen', 'Mark real', 'Mark expected', 'Silence it…']);
  await tabThrough([
    '12h',
    '1d',
    '3d',
    '7d',
    '30d',
    'Earlier',
    'Later',
    'Last week',
    'Yesterday',
    'Latest',
    'site',
    'Events in each step',
  ]);
});
