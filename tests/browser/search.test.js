import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { after, test } from 'node:test';

import { HOSTILE, at, eventually, open, proxyFor, serverFor, shows } from './support.js';
import { spike, watch } from './traffic.js';

const NAMES = '.names a > .label';
const server = await serverFor({ after });
await server.count('country', { US: 30, JP: 10 });
await server.count('colour', { red: 1 });
await server.count('link', { a: 1 });

test('an empty server says what to do, and shows the first distribution by itself', async (t) => {
  const fresh = await serverFor(t);
  const page = await open(t, at(fresh, 'feeds'));
  writeFileSync(join(fresh.dir, 'videos.csv'), 'id,title\n1,A clip\n');
  await fresh.run(page.locator('code', { hasText: 'catalog load' }));
  await shows(page, NAMES, ['videos']);
  await page.getByRole('link', { name: 'Distributions' }).click();
  await fresh.run(page.locator('code', { hasText: 'incr' }));
  await shows(page, NAMES, ['country']);
});

test('an exact match comes first, whatever page of the scan it is on', async (t) => {
  const crowded = await serverFor(t);
  const users = Array.from({ length: 5000 }, (_, n) => ({ distribution: `user:${n}`, bin: 'a' }));
  await crowded.send('POST', 'increments', users);
  // The order of a scan is Redis's own, so a name is taken that its first page is sure to lack.
  const onFirstPage = async (name) =>
    (await crowded.send('GET', `distributions?match=*${name}*&limit=60`)).names.includes(name);
  let name = 'user:1';
  for (let n = 2; await onFirstPage(name); n++) name = `user:${n}`;

  const page = await open(t, at(crowded, 'distributions'));
  await page.getByRole('searchbox').fill(name);
  await shows(page, '.names li:first-child a > .label', [name]);
  await page.getByRole('button', { name: 'Show more' }).click();
  await page.getByText(/^12\d so far/).waitFor();
  assert.equal((await page.locator(NAMES).allTextContents()).lastIndexOf(name), 0);
  await page.getByRole('searchbox').press('Enter');
  await shows(page, 'h1', [name]);

  await page.getByLabel('Compare with').fill(name);
  await page.locator(`datalist option:first-child[value="${name}"]`).waitFor({ state: 'attached' });
});

test('so it does among feeds, and one that does not exist is not made up', async (t) => {
  for (const name of ['tv', 'tv:1']) await server.send('PUT', `catalogs/${name}`, [{ id: 'a' }]);
  const proxy = await proxyFor(t, server);
  const json = { names: Array.from({ length: 60 }, (_, n) => `tv:${n}`), cursor: '0-1-0-0' };
  proxy.intercept = (path) => path.startsWith('/v1/catalogs?') && { json };
  for (const [q, first] of [
    ['tv', 'tv'],
    ['t', 'tv:0'],
  ])
    await shows(await open(t, at(proxy, 'feeds', { q })), '.names li:first-child a', [first]);
});

test('typing narrows the names, and the address keeps the search', async (t) => {
  const page = await open(t, at(server, 'distributions'));
  await page.getByText('Total 40 in 2 bins').waitFor();
  await page.getByRole('searchbox').fill('co');
  await shows(page, NAMES, ['colour', 'country']);
  await page.reload();
  await shows(page, NAMES, ['colour', 'country']);
  await page.getByRole('searchbox').fill('zz');
  await page.getByText('No name matches that').waitFor();
});

test('a part of a name, a pattern and a pasted name all find it', async (t) => {
  const own = await serverFor(t);
  for (const name of ['site:visits', 'visits:eu', 'user:1', 'superuser:2'])
    await own.count(name, { a: 1 });
  const page = await open(t, at(own, 'distributions'));
  for (const [typed, names] of [
    ['visits', ['visits:eu', 'site:visits']],
    ['user:*', ['user:1']],
    [' site:visits ', ['site:visits']],
  ]) {
    await page.getByRole('searchbox').fill(typed);
    await shows(page, NAMES, names);
  }
  await page.getByRole('searchbox').press('Enter');
  await shows(page, 'h1', ['site:visits']);
});

test('the list keeps up by itself, and its cards show learning or an anomaly', async (t) => {
  const own = await serverFor(t);
  await watch(own, 'w:calm');
  await watch(own, 'w:young', {}, { steps: 1 });
  await own.count('w:gone', { a: 1 });
  const page = await open(t, at(own, 'distributions', { q: 'w:' }));
  const cards = '.names :is(a > .label, .tag)';
  await shows(page, cards, ['w:calm', 'Watched', 'w:gone', 'w:young', 'Learning']);
  await own.send('DELETE', 'distributions/w:gone?whole=true');
  await watch(own, 'w:burst', spike(9000));
  await shows(page, cards, ['w:calm', 'Watched', 'w:young', 'Learning', 'w:burst', 'Spike']);
});

test('long lists come a page at a time', async (t) => {
  const names = Array.from({ length: 130 }, (_, n) => `many:${n}`);
  await server.send(
    'POST',
    'increments',
    names.map((distribution) => ({ distribution, bin: 'a' })),
  );
  const page = await open(t, at(server, 'distributions', { q: 'many:' }));
  for (const sofar of ['60 so far', '120 so far']) {
    await page.getByText(sofar).waitFor();
    await page.getByRole('button', { name: 'Show more' }).click();
  }
  await page.getByText('130 found').waitFor();
  assert.deepEqual((await page.locator(NAMES).allTextContents()).sort(), names.sort());
});

test('previews are kept current, in requests that a proxy takes', async (t) => {
  const names = Array.from({ length: 20 }, (_, n) => `${n}${'é'.repeat(250)}`);
  const own = await serverFor(t);
  for (const name of names) await own.count(name, { a: 1 });
  const proxy = await proxyFor(t, own);
  proxy.intercept = (path) => path.length > 8000 && { status: 414 };
  const page = await open(t, at(proxy, 'distributions'));
  await page.getByText('Total 1 in 1 bin').first().waitFor();
  await own.count(names[0], { b: 1 });
  await page.getByText('Total 2 in 2 bins').waitFor();
});

test('an empty page with a cursor is not the end', async (t) => {
  const [proxy, json] = [await proxyFor(t, server), { names: [], cursor: '0-0-0-0' }];
  let emptyPages = 2;
  proxy.intercept = (path) => path.startsWith('/v1/distributions?') && emptyPages-- > 0 && { json };
  await shows(await open(t, at(proxy, 'distributions', { q: 'li' })), NAMES, ['link']);
});

test('the keyboard reaches the search from anywhere, and opens a result @firefox', async (t) => {
  const page = await open(t, at(server, 'distribution', { name: 'link' }));
  await page.keyboard.press('/');
  await page.keyboard.type('count');
  await page.keyboard.press('Enter');
  await shows(page, 'h1:focus', ['country']);
  await page.evaluate(() => history.back());
  await shows(page, NAMES, ['country']);
  for (const key of ['Tab', 'Tab', 'Enter']) await page.keyboard.press(key);
  await shows(page, '.bars .label', ['US', 'JP']);
});

test('any name survives the address, and is shown as text @firefox', async (t) => {
  const page = await open(t, at(server, 'distributions'));
  for (const name of ['~a/b#c%2F?d=e&f+ g', '~100%', '~日本 🎉', `~${HOSTILE}`]) {
    await server.count(name, { [HOSTILE]: 1 });
    await page.keyboard.press('/');
    await page.locator('#search').fill(name);
    await shows(page, NAMES, [name]);
    await page.locator(NAMES).click();
    await shows(page, 'h1', [name]);
    await page.reload();
    await shows(page, '.bars .label', [HOSTILE]);
    await shows(page, '.readout .key', [`${HOSTILE}100.0%`]);
    assert.equal(await page.locator('main img').count(), 0);
    await eventually(async () =>
      assert.equal(await page.title(), `\u2068${name}\u2069 · forgettable`),
    );
  }
});
