// A server in a process of its own, on a free port.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { onTestFinished, vi } from 'vitest';
import { Client, type Status } from '../../src/protocol/index.js';
import { preparedStore } from './folders.js';
import { type Running, start, TINY } from './pclb.js';

export interface Served extends Running {
  url: string;
  data: string;
  token: string;
  operator: Client;
  until: (isSo: (status: Status) => boolean) => Promise<Status>;
}

export async function startServer({
  data = preparedStore(),
  set = [] as string[],
  args = [] as string[],
} = {}): Promise<Served> {
  const settings = ['bench.clock=lockstep', ...set].flatMap((setting) => ['--set', setting]);
  const running = start(['serve', '--config', TINY, '--data', data, '--port', '0', '--json', ...settings, ...args]);
  const { output, child } = running;
  await vi.waitUntil(() => output.stdout.endsWith('\n') || child.exitCode !== null, 30_000);
  if (child.exitCode !== null) throw new Error(output.stderr);
  const { url } = JSON.parse(output.stdout) as { url: string };
  const token = readFileSync(join(data, 'token'), 'utf8').trim();
  const operator = await Client.connect(url, { token });
  const until: Served['until'] = (isSo) =>
    vi.waitUntil(async () => {
      const status = await operator.call('status');
      return isSo(status) && status;
    }, 90_000);
  return { ...running, url, data, token, operator, until };
}

export async function stopServer({ child, ended, operator }: Served): Promise<number | null> {
  operator.close();
  child.kill('SIGINT');
  return (await ended).code;
}

/** Stopped when the test ends. */
export async function serveForTest(options?: Parameters<typeof startServer>[0]): Promise<Served> {
  const served = await startServer(options);
  onTestFinished(async () => {
    await stopServer(served);
  });
  return served;
}
