// A small catalog that has learned something, for the tests of the feed pages.

/** Thirty songs and thirty stories, in three channels. `music-0` is the most popular by far. */
export async function teach(server, name) {
  const items = ['music', 'news'].flatMap((category) =>
    Array.from({ length: 30 }, (_, n) => ({
      id: `${category}-${n}`,
      category,
      attributes: { channel: `c${n % 3}`, minutes: n },
      data: { title: `${category === 'music' ? 'Song' : 'Story'} ${n}` },
    })),
  );
  await server.send('PUT', `catalogs/${name}`, items);
  await server.send('PUT', `catalogs/${name}/policy`, { half_life: 'never' });
  const readers = Array.from({ length: 20 }, (_, n) => `reader-${n}`);
  await server.send('POST', `catalogs/${name}/feedback`, [
    { item: 'music-0', by: 100 },
    { item: 'music-1', by: 60 },
    { item: 'music-3', by: 50, segment: 'JP' },
    ...readers.flatMap((viewer) => ['news-0', 'news-1'].map((item) => ({ viewer, item }))),
    { viewer: 'v1', item: 'news-0' },
    { viewer: 'v1', kind: 'dislike', item: 'music-1' },
    { viewer: 'v1', kind: 'mute', attribute: { channel: 'c2' } },
  ]);
}

export const titles = (page) => page.locator('.preview h3').allTextContents();

export const panel = (page, name) => page.getByRole('region', { name, exact: true });

/** Ends with real keys, since in Firefox Enter may not commit a field that was only filled. */
export async function enter(page, caption, value) {
  const field = page.getByLabel(caption, { exact: true }).and(page.locator('input'));
  await field.fill(`${value}_`);
  for (const key of ['End', 'Backspace', 'Enter']) await field.press(key);
}

/** Enters a value, and waits until the page for that has been drawn or refused. */
export async function choose(page, caption, value) {
  await enter(page, caption, value);
  await page.locator('.preview[aria-busy=false]').waitFor({ state: 'attached' });
}
