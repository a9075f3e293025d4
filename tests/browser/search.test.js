import assert from 'node:assert/strict';
import { after, test } from 'node:test';

import { HOSTILE, at, eventually, open, serverFor, shows } from './support.js';

const NAMES = '.names a > .label';
const server = await serverFor({ after });
await server.count('country', { US: 30, JP: 10 });
await server.count('colour', { red: 1 });
await server.count('link', { a: 1 });

test('an empty server says what to do, and shows the first distribution by itself', async (t) => {
  const fresh = await serverFor(t);
  const page = await open(t, at(fresh, 'feeds'));
  await page.getByText('forgettable catalog load').waitFor();
  await page.getByRole('link', { name: 'Distributions' }).click();
  await page.getByText('forgettable incr country US').waitFor();
  await fresh.count('first', { a: 1 });
  await shows(page, NAMES, ['first']);
});

test('typing narrows the names, and the address keeps the search', async (t) => {
  const page = await open(t, at(server));
  await page.getByText('Total 40 in 2 bins').waitFor();
  await page.getByRole('searchbox').fill('co');
  await shows(page, NAMES, ['colour', 'country']);
  await page.reload();
  await shows(page, NAMES, ['colour', 'country']);
  await page.getByRole('searchbox').fill('zz');
  await page.getByText('No name begins with that').waitFor();
});

test('long lists come a page at a time', async (t) => {
  const names = Array.from({ length: 130 }, (_, n) => `many:${n}`);
  await server.send(
    'POST',
    'increments',
    names.map((distribution) => ({ distribution, bin: 'a' })),
  );
  const page = await open(t, at(server, '', { q: 'many:' }));
  for (const sofar of ['60 so far', '120 so far']) {
    await page.getByText(sofar).waitFor();
    await page.getByRole('button', { name: 'Show more' }).click();
  }
  await page.getByText('130 found').waitFor();
  assert.deepEqual((await page.locator(NAMES).allTextContents()).sort(), names.sort());
});

test('an empty page with a cursor is not the end', async (t) => {
  const emptyPage = (route) => route.fulfill({ json: { names: [], cursor: '0-0-0-0' } });
  const prepare = (page) => page.route('**/v1/distributions?*', emptyPage, { times: 2 });
  await shows(await open(t, at(server, '', { q: 'li' }), { prepare }), NAMES, ['link']);
});

test('the keyboard reaches the search from anywhere, and opens a result', async (t) => {
  const page = await open(t, at(server, 'distribution', { name: 'link' }));
  await page.keyboard.press('/');
  await page.keyboard.type('count');
  await page.keyboard.press('Enter');
  await shows(page, 'h1:focus', ['country']);
  await page.goBack();
  await shows(page, NAMES, ['country']);
  for (const key of ['Tab', 'Tab', 'Enter']) await page.keyboard.press(key);
  await shows(page, '.bars .label', ['US', 'JP']);
});

test('any name survives the address, and is shown as text', async (t) => {
  const page = await open(t, at(server));
  for (const name of ['~a/b#c%2F?d=e&f+ g', '~100%', '~日本 🎉', `~${HOSTILE}`]) {
    await server.count(name, { [HOSTILE]: 1 });
    await page.keyboard.press('/');
    await page.getByRole('searchbox').fill(name);
    await shows(page, NAMES, [name]);
    await page.locator(NAMES).click();
    await shows(page, 'h1', [name]);
    await page.reload();
    await shows(page, '.bars .label', [HOSTILE]);
    await shows(page, '.chart title', [`${HOSTILE}: 100.0%`]);
    assert.equal(await page.locator('main img').count(), 0);
    await eventually(async () => assert.equal(await page.title(), `${name} · forgettable`));
  }
});
