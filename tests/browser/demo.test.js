import assert from 'node:assert/strict';
import { test } from 'node:test';

import { at, eventually, fact, open, serverFor } from './support.js';

test('the demo leads a newcomer to forgetting, a riser and a changing feed', async (t) => {
  const page = await open(t, at(await serverFor(t, '--demo')));
  await page.getByText('its data is synthetic').waitFor();
  const follow = async (name) => {
    await page.getByRole('link', { name: 'Distributions' }).click();
    await page.getByRole('link', { name }).click();
    await page.getByText('Synthetic data', { exact: true }).waitFor();
  };

  await follow('bursts being forgotten');
  let highest = 0;
  await eventually(async () => {
    const total = Number((await fact(page, 'Total')).replaceAll(',', ''));
    highest = Math.max(highest, total);
    assert.ok(total < 0.9 * highest);
  });

  await follow('a category on the rise');
  await page.locator('.rising tbody th').first().waitFor();

  await follow('a feed that follows the clicks');
  await page.locator('.cards li').nth(23).waitFor();
  assert.equal(await page.getByLabel('Weights from').inputValue(), 'synthetic:clicks-by-category');
  const titles = () => page.locator('.cards h3').allTextContents();
  const first = await titles();
  await eventually(async () => assert.notDeepEqual(await titles(), first));
});
