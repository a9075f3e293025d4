import assert from 'node:assert/strict';
import { after, test } from 'node:test';

import {
  HOSTILE,
  at,
  eventually,
  fact,
  open,
  proxyFor,
  serverFor,
  shows,
  visit,
} from './support.js';

const server = await serverFor({ after });
const view = (name) => at(server, 'distribution', { name });

test('bars, total and chart follow the counts @firefox', async (t) => {
  await server.count('live', { US: 30, JP: 10 }, { half_life: 'never', max_bins: 500 });
  const page = await open(t, view('live'));
  await shows(page, '.bars li', ['US3075.0%', 'JP1025.0%']);

  await server.count('live', { JP: 60 });
  await shows(page, '.bars li', ['JP7070.0%', 'US3030.0%']);
  await shows(page, '.size', ['Total 100 in 2 bins']);
  const line = await page.locator('path[data-key=JP]').getAttribute('d');
  const heights = [...line.matchAll(/,([\d.]+)/g)].map((match) => Number(match[1]));
  assert.ok(heights.at(-1) < heights[0], `the line of JP should climb: ${line}`);

  await page.getByRole('button', { name: 'Counts' }).click();
  await shows(page, '.readout .key', ['JP70', 'US30']);
  await page.getByRole('slider').press('Home');
  await shows(page, '.readout .key', ['US30', 'JP10']);
  await page.reload();
  await shows(page, '[aria-pressed=true]', ['Counts']);
});

test('exact counts are given on demand, with a line on what they are', async (t) => {
  await server.count(
    'exact',
    { a: 12_345_678.5, b: 12.25 },
    { half_life: 'never', decay: 'expected' },
  );
  const page = await open(t, view('exact'));
  await shows(page, '.bars b', ['12.3M', '12']);
  await page.getByText('These are expected counts').waitFor();
  await page.getByText('The latest figures as a table').press('Enter');
  await shows(page, '[aria-label=Counts] td:nth-child(2)', ['12,345,678.5', '12.25']);
});

test('the whole policy is shown', async (t) => {
  const change = { half_life: '90m', max_bins: 500, once_per: '1h', expire_after: '7d' };
  await server.count('ruled', { a: 1 }, change);
  const page = await open(t, view('ruled'));
  const policy = await server.send('GET', 'distributions/ruled/policy');
  for (const [field, value] of Object.entries(policy))
    assert.equal(await fact(page, field), String(value ?? 'none'));
  assert.equal(await page.locator('.policy .note:empty').count(), 0);
});

test('a bin past the leaders can be looked up, and is kept current', async (t) => {
  const counts = Array.from({ length: 200 }, (_, n) => [`bin ${n}`, 1000 - n]);
  await server.count('many', Object.fromEntries(counts));
  const page = await open(t, view('many'));
  await page.getByLabel('Look up a bin').fill('bin 150');
  await shows(page, '.found > *', ['bin 150', '850', '0.5%']);
  await server.count('many', { 'bin 150': 1 });
  await shows(page, '.found b', ['851']);
  await page.reload();
  await shows(page, '.found b', ['851']);
  await page.getByLabel('Look up a bin').fill('Bin 150');
  await page.getByText('has no count').waitFor();
  await page.getByLabel('Look up a bin').fill('x'.repeat(3000));
  await page.locator('.found').getByRole('alert').waitFor();
  assert.ok(await page.locator('.bars').isVisible());
});

test('names that a path cannot carry open their own distributions @firefox', async (t) => {
  const names = ['.', '..', '-', 'a/../b', 'a\\b'];
  for (const name of names) await server.count(name, { [`in ${name}`]: 1 });
  const page = await open(t, at(server, 'none'));
  for (const name of names) {
    await visit(page, view(name));
    await shows(page, '.bars .label', [`in ${name}`]);
    assert.equal(await fact(page, 'half_life'), 'never');
    await page.getByText('--baseline-half-life').waitFor();
  }
});

test('risers and fallers come from the baseline', async (t) => {
  const policy = { half_life: '1h', baseline_half_life: '7d' };
  await server.count('trend', { old: 9000, [HOSTILE]: 1000 }, policy, Date.now() / 1000 - 86_400);
  await server.count('trend', { old: 100, [HOSTILE]: 900 }, policy);
  const page = await open(t, view('trend'));
  await shows(page, '.rising tbody th', [HOSTILE]);
  await shows(page, '.falling tbody th', ['old']);
  await page.getByText(/Events: .*, usually /).waitFor();
});

test('a young baseline is not taken for a calm one, on a new distribution or an old one', async (t) => {
  const policy = { half_life: '1h', baseline_half_life: '7d' };
  await server.count('new', { burst: 2, usual: 98 }, policy);
  for (const hours of [3, 2, 1, 0])
    await server.count(
      'old',
      { burst: 1, usual: 49 },
      { half_life: '1h' },
      Date.now() / 1000 - 3600 * hours,
    );
  const page = await open(t, at(server, 'none'));
  for (const name of ['new', 'old']) {
    await server.count(name, { burst: 200 }, policy);
    await visit(page, view(name));
    await shows(page, '.rising .calm', ['The baseline is too young to say.']);
  }
});

test('the advice on a baseline works, whatever the half-life', async (t) => {
  const page = await open(t, at(server, 'none'));
  for (const halfLife of ['never', '1.5s', '30d', '20000d']) {
    await server.count(halfLife, { a: 1 }, { half_life: halfLife });
    await visit(page, view(halfLife));
    await server.run(page.locator('code', { hasText: '--baseline' }));
    await page.getByText('Divergence').waitFor();
  }
});

test('a linear distribution, which can have no baseline, gets only advice that works', async (t) => {
  const [time, linear] = [Date.now() / 1000, { rate: 0.5, expire_sigma: 2 }];
  const counts = {
    as_of: time,
    written: time,
    exposure: 0,
    spread: 1,
    overlap: 0,
    bins: [['a', 9000]],
  };
  const lines = [
    { format: 'forgettable-export', version: 1 },
    { distribution: 'linear', policy: { decay: 'linear', linear }, counts },
    { end: 1 },
  ];
  const body = lines.map((line) => JSON.stringify(line)).join('\n');
  assert.ok((await fetch(`${server.url}/v1/import`, { method: 'POST', body })).ok);
  const page = await open(t, view('linear'));
  await page.getByText('cannot have a baseline').waitFor();
  assert.equal(await fact(page, 'linear'), 'rate 0.5, expire_sigma 2');
  await server.run(page.locator('code'));
  await page.getByText('No steps yet').waitFor();
});

test('it can be compared with another @firefox', async (t) => {
  await server.count('here', { a: 900, b: 100, same: 1000 });
  await server.count('there/#', { a: 100, b: 900, same: 1000 });
  const page = await open(t, view('here'));
  const compareWith = async (name) => {
    // Firefox sends `change` only for text that was typed.
    await page.getByLabel('Compare with').selectText();
    await page.getByLabel('Compare with').pressSequentially(name);
    await page.keyboard.press('Enter');
  };
  await compareWith('nowhere');
  await page.getByRole('alert').getByText('nowhere').waitFor();
  await compareWith('here');
  await page.getByText('Nothing is rising beyond chance').waitFor();
  await compareWith('there/#');
  await shows(page, '.rising tbody th', ['a']);
  await page.reload();
  await shows(page, '.falling tbody th', ['b']);
  await page.getByRole('cell', { name: '×9.00', exact: true }).waitFor();
});

test('a missing distribution shows once it exists, and goes when deleted', async (t) => {
  const page = await open(t, view('later'));
  await page.getByText('No such distribution').waitFor();
  await server.count('later', {});
  await page.getByText('No bins', { exact: true }).waitFor();
  await server.count('later', { a: 1 });
  await shows(page, '.bars .label', ['a']);
  await server.send('DELETE', 'distributions/later?whole=true');
  await page.getByText('No such distribution').waitFor();
  assert.ok(await page.locator('.bars').isHidden());
});

test('of 100,000 bins only the leaders are fetched, and trending is not polled hard', async (t) => {
  const counts = Array.from({ length: 100_000 }, (_, n) => [`bin-${n}`, n === 7 ? 5000 : 1]);
  await server.count('large', Object.fromEntries(counts), {
    half_life: '30d',
    baseline_half_life: '300d',
  });
  const proxy = await proxyFor(t, server);
  // On a busy machine this comparison can outlast the page's timeout for a request, on every retry.
  const prepare = (tab) =>
    tab.addInitScript(() => (AbortSignal.timeout = () => new AbortController().signal));
  const page = await open(t, at(proxy, 'distribution', { name: 'large' }), { prepare });
  await page.getByText('is in 99,990 other bins').waitFor();
  await page.getByText('Divergence').waitFor();
  assert.equal(await page.locator('.bars .label').first().textContent(), 'bin-7');
  await page.getByRole('button', { name: 'Show more' }).click();
  assert.equal(await page.locator('.bars li').count(), 50);

  const asked = (pattern) => proxy.asked.filter((path) => pattern.test(path));
  await eventually(() => assert.ok(asked(/large\?/).length >= 3));
  assert.ok(asked(/trending/).length < asked(/large\?/).length);
  assert.deepEqual(asked(/large(\/trending)?\?(?!top=)/), []);
});

test('the chart of a page left open for hours stays small, and keeps its start', async (t) => {
  const page = await open(t, at(server, 'none'));
  const drawn = await page.evaluate(async () => {
    const { Chart } = await import('./dashboard/counts/chart.js');
    const chart = new Chart(new Map([['a', 0]]), new AbortController().signal);
    const start = Date.now();
    for (let second = 0; second <= 10_800; second += 3) {
      Date.now = () => start + 1000 * second;
      if (second === 10_800) document.body.append(chart.element);
      chart.add([{ bin: 'a', count: 1, p: second === 0 ? 0.25 : 0.5 }]);
    }
    return chart.element.querySelector('path').getAttribute('d');
  });
  assert.ok(drawn.split('L').length <= 600);
  assert.equal(drawn.match(/M/g).length, 1);
  await page.getByRole('slider').press('Home');
  await shows(page, '.readout .key', ['a25.0%']);
});
