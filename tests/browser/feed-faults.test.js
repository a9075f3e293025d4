// The feed pages under awkward text, a narrow screen, and a server that goes away.

import assert from 'node:assert/strict';
import { after, test } from 'node:test';

import { choose, enter, panel, teach, titles } from './feed-data.js';
import {
  HOSTILE,
  PHONE,
  assertFits,
  assertReadingOrder,
  assertTouchable,
  at,
  open,
  serverFor,
  shows,
  tap,
  visit,
} from './support.js';

const server = await serverFor({ after });

/** A catalog in which one text stands in every place that users' text can. Gives its views. */
async function fullOf(name, text) {
  const item = (id) => ({
    id,
    categories: [text, 'other'],
    attributes: { [text]: text, channel: id },
    text,
    data: { title: text, [text]: text, url: `${server.url}/a.png`, image: `${server.url}/a.png` },
  });
  await server.send('PUT', `catalogs/${name}`, [text, 'clicked', 'muted'].map(item));
  await server.send('PUT', `catalogs/${name}/policy`, {
    max_per: { [text]: 9 },
    pin: [{ id: `${text}!`, slot: 2 }],
  });
  await server.send(
    'GET',
    `catalogs/${name}/feed?${new URLSearchParams({ variant: text.slice(0, 60) })}`,
  );
  await server.send('POST', `catalogs/${name}/feedback`, [
    ...['clicked', text].map((id) => ({ viewer: 'earlier', item: id, segment: text })),
    { viewer: text, item: 'clicked' },
    { viewer: text, kind: 'mute', attribute: { channel: 'muted' } },
    { viewer: text, kind: 'mute', attribute: { [text]: `${text}!` } },
  ]);
  for (const kind of ['viewers', 'segments', 'clicks'])
    await server.count(`${name}:${kind}`, { [text]: 5 });
  const query = { name, viewer: text, segment: text, explore: '0', pin: `${text}?:1` };
  return [
    [at(server, 'feed', query), 'main:has(.variant) .slots'],
    [at(server, 'feed', { ...query, distribution: `${name}:clicks` }), '.cards'],
    [at(server, 'feed', { ...query, item: text }), '.item .why'],
    [at(server, 'feed', { ...query, filter: text }), '.refusal:not(:empty)'],
    [at(server, 'feed', { name, find: text.slice(0, 60) }), '.matches li:first-child'],
    [at(server, 'feed', { name, distribution: text }), '.caution code'],
    [at(server, 'feed', { name, item: `${text}!` }), '.item:has(.pinning) .caution'],
  ];
}

test('a title is found under `title` or `name` in any case, and may be a number', async (t) => {
  const cases = {
    Upper: { Title: 'Upper' },
    Shouted: { NAME: 'Shouted' },
    1984: { title: 1984 },
    0: { Name: 0 },
    First: { name: 'Second', TITLE: 'First' },
    Filled: { title: ' ', name: 'Filled' },
    Bare: 'Bare',
    7: 7,
  };
  const items = Object.values(cases).map((data, n) => ({ id: `id-${n}`, data }));
  const untitled = [null, { title: { toString: 1 } }, ['a'], { title: true }];
  await server.send('PUT', 'catalogs/titled', [
    ...items,
    ...untitled.map((data, n) => ({ id: `untitled-${n}`, data })),
    { id: 'attributed', attributes: { Title: 'Attribute' } },
  ]);
  const wanted = [...Object.keys(cases), ...untitled.map((_, n) => `untitled-${n}`), 'Attribute'];
  const page = await open(t, at(server, 'feed', { name: 'titled' }));
  await page.locator('.cards').waitFor();
  assert.deepEqual((await titles(page)).sort(), wanted.sort());
  await server.send('POST', 'catalogs/titled/feedback', { item: 'id-0' });
  await page.getByRole('button', { name: 'Refresh' }).click();
  await page.locator('.slots').waitFor();
  assert.deepEqual((await titles(page)).sort(), wanted);
});

test('an item is text, whatever its data holds @firefox', async (t) => {
  const page = await open(t, at(server, 'none'));
  for (const [url, ready] of await fullOf('hostile', HOSTILE)) {
    await visit(page, url);
    await page.locator(ready).waitFor();
    assert.ok((await page.locator('main').textContent()).includes('<img src=x'));
    assert.equal(await page.locator('main :is(img, [src], [href]:not([href^="#/"]))').count(), 0);
  }
});

test('mixed Arabic and Latin is in reading order, and leaves its sentence in order @firefox', async (t) => {
  const [[learned], [cards], [item]] = await fullOf('mixed', 'مرحبا news عالم');
  const words = ['عالم', 'news', 'مرحبا'];
  const page = await open(t, learned);
  for (const part of ['.slots h3', '.clicks a', '.from-popularity a', '.hint button'])
    await assertReadingOrder(page.locator(part).first(), words);
  await assertReadingOrder(page.locator('.preview h2'), ['A page for', ...words, 'in']);
  await page.goto(cards);
  await assertReadingOrder(page.locator('.cards h3'), words);
  await assertReadingOrder(page.locator('.cards .category'), [...words, 'other']);
  await page.goto(item);
  await page.locator('.item .why').waitFor();
  await assertReadingOrder(page.locator('h1'), words);
});

test('a long title can be read whole, by touch and by keyboard @firefox', async (t) => {
  const title = Array.from({ length: 150 }, (_, n) => `word${n}`).join(' ');
  await server.send('PUT', 'catalogs/long', [{ id: 'a', data: { title } }]);
  for (const act of [tap, (control) => control.press('Enter')]) {
    const page = await open(t, at(server, 'feed', { name: 'long' }), PHONE);
    await act(page.locator('.cards a'));
    await page.locator('.item .facts').waitFor();
    await act(page.locator('h1 button'));
    await shows(page, 'h1', [title]);
    await assertFits(page);
  }
});

test('nothing overlaps or is cut off, on a phone or wider @firefox', async (t) => {
  await teach(server, 'plain');
  const views = [
    [at(server, 'feed', { name: 'plain', viewer: 'v1', segment: 'JP', focus: '2' }), '.slots'],
    ...(await fullOf('unbroken', 'W'.repeat(300))),
  ];
  const widths = [700, 1000].map((width) => ({ viewport: { width, height: 700 } }));
  for (const screen of [PHONE, ...widths]) {
    const page = await open(t, at(server, 'feeds'), screen);
    for (const [url, ready] of views) {
      await visit(page, url);
      await page.locator(ready).waitFor();
      const folded = page.getByText('Viewer, weights and rules');
      if (await folded.isVisible()) await folded.click();
      await assertFits(page);
      if (screen === PHONE) await assertTouchable(page);
    }
  }
});

test('on a phone the feed starts on the first screen, and its fields are a tap away', async (t) => {
  await teach(server, 'near');
  const page = await open(t, at(server, 'feed', { name: 'near', viewer: 'v1', focus: '2' }), PHONE);
  const { y } = await page.locator('.slots > li').first().boundingBox();
  assert.ok(y < PHONE.viewport.height / 2, `it starts ${y} pixels down`);
  await tap(page.getByRole('button', { name: 'Click rate' }));
  const stats = await panel(page, 'Click rate').boundingBox();
  assert.ok(stats.y >= 0 && stats.y < PHONE.viewport.height / 2, `the rates are at ${stats.y}`);
  await tap(page.getByText('Viewer, weights and rules'));
  await choose(page, 'Viewer', 'v2');
  await shows(page, '.preview h2', ['A page for v2']);
});

test('a preview and an item recover by themselves when the server is back @firefox', async (t) => {
  const own = await serverFor(t);
  await teach(own, 'videos');
  const item = await open(t, at(own, 'feed', { name: 'videos', item: 'news-1' }));
  await shows(item, '.facts > :first-child dd', ['20']);
  // This one is typed into, so it is opened last and keeps the focus.
  const preview = await open(t, at(own, 'feed', { name: 'videos', order: 'top' }));
  await shows(preview, '.slots > li:first-child h3', ['Song 0']);

  await own.stop();
  for (const page of [preview, item]) await page.getByText('is not answering').waitFor();
  await enter(preview, 'Viewer', 'v1');
  await own.start();
  await own.send('POST', 'catalogs/videos/feedback', { item: 'news-1', by: 5 });

  await shows(preview, '.slots > li:first-child h3', ['Story 1']);
  await shows(item, '.facts > :first-child dd', ['25']);
  for (const page of [preview, item]) await shows(page, '.stale, .problem', []);
  await choose(preview, 'Viewer', '');
  assert.equal((await titles(preview))[0], 'Song 0');
});
