// Synthetic traffic for watches. A step is an hour, so that none can fall silent during a test.

export const HOUR = 3600;
export const USUAL = { US: 120, DE: 60, JP: 20 };

/**
 * Watches a distribution and counts its past. `changes` gives other counts than the usual for some
 * steps, by how many hours ago they were. With `endedAgo` it is a backfill, and nothing is recent.
 */
export async function watch(server, name, changes = {}, options = {}) {
  const { steps = 200, endedAgo = 0, usual = USUAL, policy } = options;
  const query = new URLSearchParams({ name });
  const whole = { half_life: 'never', watch: '1h', keep_history: '30d', ...policy };
  await server.send('PUT', `distributions/-/policy?${query}`, whole);
  const end = Date.now() / 1000 - endedAgo;
  const events = Array.from({ length: steps }, (_, ago) =>
    Object.entries(changes[ago] ?? usual).map(([bin, by]) => ({ bin, by, at: end - ago * HOUR })),
  );
  await server.send('POST', `distributions/-/increments?${query}`, events.flat());
}

export function family(name, count) {
  return Array.from({ length: count }, (_, n) => `${name}:${n}`);
}

/** The same for many distributions at once, on a server that was started with `--watch 1h`. */
export async function watchAll(server, names, changesOf = () => ({}), { steps = 12 } = {}) {
  const end = Date.now() / 1000;
  const eventsOf = (distribution) =>
    Array.from({ length: steps }, (_, ago) =>
      Object.entries(changesOf(distribution)[ago] ?? USUAL).map(([bin, by]) => {
        return { distribution, bin, by, at: end - ago * HOUR };
      }),
    ).flat();
  await server.send('POST', 'increments', names.flatMap(eventsOf));
}

/** Changes for a spike that is under way. */
export function spike(by, bin = 'BR') {
  return { 0: { ...USUAL, [bin]: by } };
}

/** Changes that give these counts from `first` to `last` hours ago. */
export function during(first, last, counts) {
  return Object.fromEntries(Array.from({ length: first - last + 1 }, (_, n) => [last + n, counts]));
}
