// A real server for a test, and a proxy to put in front of it.

import assert from 'node:assert/strict';
import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync, symlinkSync } from 'node:fs';
import { createServer, request } from 'node:http';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';

const BINARY =
  process.env.FORGETTABLE_BIN ??
  fileURLToPath(new URL('../../target/debug/forgettable', import.meta.url));
const ENV = Object.fromEntries(
  Object.entries(process.env).filter(([name]) => !name.startsWith('FORGETTABLE_')),
);

async function serve(listen, dir, flags) {
  const child = spawn(BINARY, ['serve', '--listen', listen, '--data-dir', dir, ...flags], {
    env: ENV,
    stdio: ['ignore', 'ignore', 'pipe'],
  });
  const url = await new Promise((resolve, reject) => {
    let log = '';
    child.stderr.on('data', (text) => {
      const found = /listening on (\S+)\n/.exec((log += text));
      if (found) resolve(found[1]);
    });
    child.on('error', reject).on('exit', () => reject(new Error(`the server ended: ${log}`)));
  });
  return { child, url, ended: once(child, 'exit') };
}

/**
 * Starts `forgettable serve` on a free loopback port, with a private Redis and no data. It lasts
 * until the end of the test, or of the file.
 */
export async function serverFor(scope, ...flags) {
  const dir = mkdtempSync(join(tmpdir(), 'dashboard-'));
  symlinkSync(BINARY, join(dir, 'forgettable'));
  let running = await serve('127.0.0.1:0', join(dir, 'data'), flags);
  const { url } = running;
  const token = flags.includes('--write-token') && flags[flags.indexOf('--write-token') + 1];

  async function send(method, path, body) {
    // On a busy machine the server can close an idle connection just as it is being used again.
    const headers = { connection: 'close', ...(token && { authorization: `Bearer ${token}` }) };
    const response = await fetch(`${url}/v1/${path}`, {
      method,
      headers,
      body: JSON.stringify(body),
    });
    const text = await response.text();
    assert.equal(response.status, 200, text);
    return JSON.parse(text);
  }

  async function stop() {
    running.child.kill('SIGCONT');
    running.child.kill();
    await running.ended;
  }

  scope.after(async () => {
    await stop();
    rmSync(dir, { recursive: true, force: true });
  });
  return {
    url,
    dir,
    send,
    stop,
    /** Starts it again after `stop`, with the same port and data. */
    start: async () => (running = await serve(new URL(url).host, join(dir, 'data'), flags)),
    freeze: () => running.child.kill('SIGSTOP'),
    thaw: () => running.child.kill('SIGCONT'),
    /** Counts `{bin: by}`, in a distribution that does not forget unless the policy says so. */
    async count(name, counts, policy = { half_life: 'never' }, time = undefined) {
      const query = new URLSearchParams({ name });
      const events = Object.entries(counts).map(([bin, by]) => ({ bin, by, at: time }));
      await send('PUT', `distributions/-/policy?${query}`, policy);
      if (events.length > 0) await send('POST', `distributions/-/increments?${query}`, events);
    },
    /** Runs the command that an element shows, in `dir`, as a user who pasted it would. */
    async run(element) {
      const line = await element.innerText();
      const env = { ...ENV, PATH: dir + delimiter + ENV.PATH };
      return (await promisify(execFile)('bash', ['-c', line], { env, cwd: dir })).stdout;
    },
  };
}

/**
 * A proxy that serves `server` under a path prefix, and lists in `asked` what went through it.
 * While `intercept` is set it gets each path first. It may wait, or give a `{status, json}` to answer with.
 */
export async function proxyFor(t, server, prefix = '') {
  const proxy = { asked: [], intercept: undefined };
  const listener = createServer(async (asked, answer) => {
    const path = asked.url.slice(prefix.length);
    proxy.asked.push(path);
    const own = await proxy.intercept?.(path);
    if (own) return answer.writeHead(own.status ?? 200).end(JSON.stringify(own.json));
    const forward = (reply) => reply.pipe(answer.writeHead(reply.statusCode, reply.headers));
    const { method, headers } = asked;
    const onward = request(server.url + path, { method, headers }, forward);
    asked.pipe(onward.on('error', () => answer.destroy()));
  });
  await once(listener.listen(0, '127.0.0.1'), 'listening');
  t.after(() => listener.close().closeAllConnections());
  return Object.assign(proxy, { url: `http://127.0.0.1:${listener.address().port}${prefix}` });
}
