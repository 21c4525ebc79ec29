// Whatever becomes of its terminal or its log, a server goes on, and ends with the mirror flat.
import { type ChildProcess, execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, constants, openSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, it, onTestFinished, vi } from 'vitest';
import { libc } from '../../src/hal/index.js';
import { Client } from '../../src/protocol/index.js';
import { Recordings, Store } from '../../src/store/index.js';
import { largest } from '../support/bench.js';
import { emptyFolder } from '../support/folders.js';
import { BIN, TINY } from '../support/pclb.js';
import { closeOn, RecordingMirror } from '../support/recording-mirror.js';

/** Closed, and recording, with its log going to this file descriptor. */
async function serveInto(log: number | 'pipe') {
  const [mirror, data] = [new RecordingMirror(), emptyFolder()];
  const settings = mirror.settings.flatMap((setting) => ['--set', setting]);
  const args = [BIN, 'serve', '--config', TINY, '--data', data, '--port', '0', '--json', ...settings];
  const child = spawn(process.execPath, args, { stdio: ['ignore', 'pipe', log], env: { PCLB_TOKEN: 'secret' } });
  onTestFinished(() => void child.kill('SIGKILL'));
  const { url } = JSON.parse(String((await once(child.stdout!, 'data'))[0])) as { url: string };
  const client = await Client.connect(url, { token: 'secret', reconnect: false });
  await closeOn(client);
  await client.call('recording.start');
  await vi.waitUntil(async () => (await client.call('status')).recording!.frames > 100, 10_000);

  async function expectCleanEnd(signal: NodeJS.Signals): Promise<void> {
    expect(largest(mirror.shape)).toBeGreaterThan(0.1);
    child.kill(signal);
    expect([await endOf(child), largest(mirror.shape)]).toEqual([0, 0]);
    expect(await new Recordings(new Store(data)).list()).toMatchObject([{ ending: expect.any(String) }]);
  }
  /** Each call is logged, and the backend prints at every frame. */
  async function expectService(): Promise<void> {
    mirror.set({ says: 'x'.repeat(4000) });
    for (let count = 0; count < 1000; count++) await client.call('control.take');
    expect([(await fetch(`${url}/healthz`)).status, (await client.call('status')).loop]).toEqual([200, 'closed']);
    mirror.set({});
  }
  return { mirror, child, client, expectCleanEnd, expectService };
}

async function endOf(child: ChildProcess): Promise<unknown> {
  await vi.waitUntil(() => child.exitCode !== null || child.signalCode, 15_000);
  return child.exitCode ?? child.signalCode;
}

function openTerminal(): { emulator: number; terminal: number } {
  const emulator = openSync('/dev/ptmx', constants.O_RDWR | constants.O_NOCTTY);
  libc!.func('int unlockpt(int file)')(emulator);
  const path = libc!.func('const char *ptsname(int file)')(emulator) as string;
  return { emulator, terminal: openSync(path, constants.O_RDWR | constants.O_NOCTTY) };
}

it('goes on in a terminal that has been stopped, as by Ctrl-S', async () => {
  const { terminal } = openTerminal();
  const served = await serveInto(terminal);
  expect(libc!.func('int tcflow(int file, int action)')(terminal, 0)).toBe(0);
  await served.expectService();
  await served.expectCleanEnd('SIGTERM');
});

it('ends in good order when its terminal is closed', async () => {
  const { emulator, terminal } = openTerminal();
  const served = await serveInto(terminal);
  closeSync(emulator);
  await served.expectCleanEnd('SIGHUP');
});

it("goes on when its log's disk is full", async () => {
  const served = await serveInto(openSync('/dev/full', 'w'));
  await served.expectService();
  await served.expectCleanEnd('SIGQUIT');
});

it('goes on when the readers of its pipes have gone', async () => {
  const served = await serveInto('pipe');
  for (const pipe of [served.child.stdout!, served.child.stderr!]) pipe.destroy();
  await served.expectService();
  await served.expectCleanEnd('SIGINT');
});

it('takes its log up again when there is room', async () => {
  const path = join(emptyFolder(), 'log');
  const { child, client } = await serveInto(openSync(path, 'a'));
  await client.call('recording.stop');
  await client.call('mirror.disarm');
  execFileSync('prlimit', [`--pid=${child.pid}`, '--fsize=10:']);
  await client.call('control.release');
  await sleep(200);
  expect(readFileSync(path, 'utf8')).not.toContain('control.release');
  execFileSync('prlimit', [`--pid=${child.pid}`, '--fsize=unlimited:']);
  await expect.poll(() => readFileSync(path, 'utf8'), { timeout: 5000 }).toContain('control.release');
});

it('opens the loop before Ctrl-Z suspends it', async () => {
  const { mirror, child } = await serveInto('pipe');
  child.kill('SIGTSTP');
  await expect.poll(() => readFileSync(`/proc/${child.pid}/status`, 'utf8'), { timeout: 5000 }).toContain('(stopped)');
  expect(largest(mirror.shape)).toBe(0);
});

it('ends with an error, and does not call the mirror flat, when a write hangs in a system call', async () => {
  const { mirror, child } = await serveInto('pipe');
  let log = '';
  child.stderr!.on('data', (text) => (log += text));
  // Reading a pipe that nobody writes cannot be interrupted.
  execFileSync('sh', ['-c', 'mkfifo pipe && mv pipe faults.json'], { cwd: mirror.folder });
  child.kill('SIGINT');
  expect(await endOf(child)).toBe(1);
  expect(log).toContain('the mirror is not at its flat');
  expect(log).not.toContain('with the mirror flat');
});
