// Users' text, wherever it is shown: in reading order, whole on demand, and safe in commands.

import assert from 'node:assert/strict';
import { after, test } from 'node:test';

import {
  PHONE,
  assertFits,
  assertReadingOrder,
  at,
  eventually,
  open,
  serverFor,
  tap,
  visit,
} from './support.js';
import { USUAL, spike, watch } from './traffic.js';

const server = await serverFor({ after });
const view = (name, query) => at(server, 'distribution', { name, ...query });

/** Each text, with its words as they must stand from left to right. */
const MIXED = [
  ['مرحبا iPhone بالعالم جديد', ['جديد', 'بالعالم', 'iPhone', 'مرحبا']],
  ['news أخبار اليوم كرة end', ['news', 'كرة', 'اليوم', 'أخبار', 'end']],
];

for (const [text, order] of MIXED) {
  test(`"${text}" is in reading order on every page @firefox`, async (t) => {
    await watch(server, text, spike(90_000, text));
    await server.count(`${text}2`, USUAL);
    await server.send('PUT', `catalogs/${encodeURIComponent(text)}`, [{ id: 'a' }]);
    const pages = [
      [at(server, '', { match: text }), ['.incident h3', '.incident .parts', '.chips']],
      [at(server, 'distributions', { q: text }), ['.names a > .label', '.leading']],
      [at(server, 'feeds', { q: text }), ['.names a']],
      [
        view(text, { bin: text, to: `${text}2` }),
        ['h1', '.legend', '.watched .parts', '.episodes table', '.bars', '.found', '.pair .parts'],
      ],
      [view(`${text}2`, { to: `${text}3` }), ['.problem', '.not-watched code']],
    ];
    const page = await open(t, at(server, 'none'));
    for (const [url, places] of pages) {
      await visit(page, url);
      for (const place of places)
        await eventually(() => assertReadingOrder(page.locator(place).first(), order));
    }
  });
}

test('a text keeps its order when its middle is left out @firefox', async (t) => {
  await server.count('cut', { [`مرحبا abc ${'كلمة '.repeat(20)}xyz نهاية`]: 1 });
  const page = await open(t, view('cut'));
  const order = ['نهاية', 'xyz', '…', 'abc', 'مرحبا'];
  await assertReadingOrder(page.locator('.readout .label'), order);
});

test('control characters in a bin cannot reorder the figures beside it @firefox', async (t) => {
  await watch(server, 'override', spike(9000, '\u2069\u202ecba'));
  const page = await open(t, at(server, '', { match: 'override' }));
  await assertReadingOrder(page.locator('.incident .parts li').first(), ['cba', '9,000', 'vs']);
});

test('a long text is folded, and the keyboard or a finger unfolds it for good @firefox', async (t) => {
  const url = `https://example.com/${'path/'.repeat(60)}page-12345`;
  await watch(server, url, spike(90_000, url));
  const pages = [
    [at(server, '', { match: 'example' }), '.incident .parts'],
    ...['h1', '.episodes table', '.bars', '.pair .parts'].map((place) => [view(url), place]),
  ];
  const phone = await open(t, at(server, 'none'), PHONE);
  for (const [number, [address, place]] of pages.entries()) {
    await visit(phone, address);
    const text = phone.locator(`${place} .foldable`).first();
    assert.match(await text.textContent(), /^https:.*….*ge-12345$/);
    const unfold = text.getByRole('button', { expanded: false });
    await (number % 2 ? tap(unfold) : unfold.press('Enter'));
    assert.equal(await text.textContent(), url);
    await assertFits(phone);
    // The tab remembers what is unfolded, and the next place must start folded.
    await text.getByRole('button', { expanded: true }).press('Enter');
    await visit(phone, at(server, 'none'));
  }

  const page = await open(t, view(url));
  await page.locator('.bars').getByRole('button').press('Enter');
  await server.send('POST', 'increments', { distribution: url, bin: 'ahead', by: 1e6 });
  await page.locator('.bars li:first-child').getByText('ahead').waitFor();
  assert.equal(await page.locator('.bars .foldable:has(:focus)').textContent(), url);
});

test('a suggested command acts on its own name, whatever a shell would make of that', async (t) => {
  const names = ["a; echo $(b) 'c' `d` \\ !e *", '--json', '-', "two\nlines\t\u202e'\\", ' عربي '];
  const page = await open(t, at(server, 'none'));
  for (const name of names) {
    await visit(page, view(name));
    await server.run(page.locator('.empty code', { hasText: 'incr' }));
    await server.run(page.locator('code', { hasText: '--watch' }));
    await server.run(page.locator('code', { hasText: '--baseline' }));
    const query = new URLSearchParams({ name });
    const policy = await server.send('GET', `distributions/-/policy?${query}`);
    assert.deepEqual([policy.watch, policy.baseline_half_life], ['5m', '1d']);
  }
  await visit(page, view('cut\0short'));
  await page.getByText('No such distribution').waitFor();
  assert.equal(await page.locator('code').count(), 0);
});
