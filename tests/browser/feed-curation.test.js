// Blocking and pinning an item.

import assert from 'node:assert/strict';
import { after, test } from 'node:test';

import { choose, panel, teach, titles } from './feed-data.js';
import { assertAccessible, at, open, serverFor, shows } from './support.js';

const server = await serverFor({ after });

const press = (page, name) => page.getByRole('button', { name, exact: true }).click();
const pins = async (name) => (await server.send('GET', `catalogs/${name}/policy`)).pin;

/** Replaces the one digit by keys, since in Firefox `fill` appends to a number. */
async function typeSlot(page, digit) {
  for (const key of ['End', 'Backspace', digit]) await page.getByLabel('Slot').press(key);
}

/** The ids on a page that the site would get. */
async function served(name) {
  const { items } = await server.send('GET', `catalogs/${name}/feed?order=top&record=false`);
  return items.map(({ id }) => id);
}

test('a blocked item leaves every feed, until it is unblocked @firefox', async (t) => {
  await teach(server, 'blocking');
  const page = await open(t, at(server, 'feed', { name: 'blocking', order: 'top' }));
  await page.locator('.slots').getByRole('link', { name: 'Song 0', exact: true }).click();
  await press(page, 'Block');
  await shows(page, '.heading .tag', ['Blocked']);
  await page.getByText('It is not offered. It is blocked.').waitFor();
  assert.ok(!(await served('blocking')).includes('music-0'));
  await assertAccessible(page);

  await page.goBack();
  await page.locator('.slots').waitFor();
  assert.ok(!(await titles(page)).includes('Song 0'));
  await page.goForward();
  await press(page, 'Unblock');
  await page.getByText('It is on offer').waitFor();
  await shows(page, '.heading .tag', []);
  assert.equal((await served('blocking'))[0], 'music-0');
});

test('a pin made on an item’s page is real, and keeps the rest of the policy @firefox', async (t) => {
  await teach(server, 'pinning');
  const [first, late] = [1, 5].map((slot) => ({ id: `music-2${slot}`, slot }));
  await server.send('PUT', 'catalogs/pinning/policy', { pin: [first], focus: 2 });
  const page = await open(t, at(server, 'feed', { name: 'pinning', item: 'news-9' }));
  await page.getByText('It is neither blocked nor pinned').waitFor();
  assert.equal(await page.getByLabel('Slot').inputValue(), '2');
  await typeSlot(page, '1');
  await press(page, 'Pin');
  await panel(page, 'Block or pin').getByText('the same slot').waitFor();

  // A colleague pins another while this page is open.
  await server.send('PUT', 'catalogs/pinning/policy', { pin: [first, late] });
  await typeSlot(page, '3');
  await press(page, 'Pin');
  await shows(page, '.heading .tag', ['Pinned to slot 3']);
  await shows(page, '.problem, .caution', []);
  const ids = await served('pinning');
  assert.deepEqual([ids[0], ids[2], ids[4]], [first.id, 'news-9', late.id]);

  await press(page, 'Unpin');
  await shows(page, '.heading .tag', []);
  const { pin, focus } = await server.send('GET', 'catalogs/pinning/policy');
  assert.deepEqual([pin, focus], [[first, late], 2]);
});

test('a pin that is typed in a preview says that it is not real', async (t) => {
  await teach(server, 'trying');
  const page = await open(t, at(server, 'feed', { name: 'trying' }));
  await page.getByText('Rules and ranking').click();
  await choose(page, 'Pins', 'news-9:1');
  await shows(page, '.caution strong', ['Preview only']);
  assert.equal(await pins('trying'), null);
  await page.locator('.slots').getByRole('link', { name: 'Story 9', exact: true }).click();
  await page.getByText('It is neither blocked nor pinned').waitFor();
});

test('a pin that feeds skip is warned of, and can be removed though its item is gone', async (t) => {
  await teach(server, 'dead');
  const pin = ['gone', 'news-8', 'news-9', 'news-0'].map((id, n) => ({ id, slot: 1 + 10 * n }));
  await server.send('PUT', 'catalogs/dead/policy', { pin });
  await server.send('PUT', 'catalogs/dead/blocks/news-8');
  // This viewer has clicked `news-0`, whose pin works for others on a long page.
  const page = await open(t, at(server, 'feed', { name: 'dead', viewer: 'v1' }));
  await shows(page, '.caution a', ['gone', 'news-8']);

  await page.locator('.caution a').last().click();
  await page.getByText('Slot 11 goes to another, as the item is blocked').waitFor();
  await press(page, 'Unblock');
  await page.getByText('It has slot 11').waitFor();
  await page.goBack();
  await shows(page, '.caution a', ['gone']);

  await page.locator('.caution a').click();
  await page.getByText('as the catalog does not hold the item').waitFor();
  await press(page, 'Unpin');
  await shows(page, '.heading .tag', []);
  assert.deepEqual(await pins('dead'), pin.slice(1));
});

test('a reader sees a pin, and is offered no button until they have the right', async (t) => {
  const guarded = await serverFor(t, '--write-token', 'writer');
  await teach(guarded, 'videos');
  await guarded.send('PUT', 'catalogs/videos/policy', { pin: [{ id: 'news-9', slot: 1 }] });
  const page = await open(t, at(guarded, 'feed', { name: 'videos', item: 'news-9' }));
  await shows(page, '.heading .tag', ['Pinned to slot 1']);
  await page.getByText('needs a token with the right to write').waitFor();
  await shows(page, '.item button', ['Enter a token']);
  await press(page, 'Enter a token');
  await page.locator('.token input:focus').waitFor();
  await page.keyboard.type('writer\n');
  await press(page, 'Unpin');
  await page.getByText('It is neither blocked nor pinned').waitFor();
  assert.equal((await guarded.send('GET', 'catalogs/videos/policy')).pin, null);
});
