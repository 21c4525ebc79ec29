// The life of a server: from an empty store to Ctrl-C, and again.
import { execFile } from 'node:child_process';
import { readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, it } from 'vitest';
import { decodeCheckpoint } from '../../src/learning/index.js';
import { WAITING } from '../support/bench.js';
import { emptyFolder, preparedStore } from '../support/folders.js';
import { pclb, start, TINY } from '../support/pclb.js';
import { serveForTest, stopServer } from '../support/server.js';

const fileIn = (data: string, ending: string): string =>
  join(
    data,
    readdirSync(data, { recursive: true, encoding: 'utf8' }).find((name) => name.endsWith(ending))!,
  );

it('calibrates, bootstraps and closes the loop by itself in real time, and a second start goes on from there', async () => {
  // Slow enough for a busy machine to keep up.
  const options = {
    data: emptyFolder(),
    set: ['bench.clock=realtime', 'bench.frameRateHz=500', 'simulator.sky.windMPerS=10'],
  };
  const stepsStored = (): number =>
    decodeCheckpoint(readFileSync(fileIn(options.data, '/checkpoint.safetensors'))).policy.steps;
  const first = await serveForTest(options);
  await first.until(({ operation }) => operation?.name === 'bootstrap');
  const learning = await first.until(({ training }) => training.swaps - training.rollbacks >= 3);
  expect(learning).toMatchObject({ loop: 'closed', controller: 'policy' });
  expect(learning.strehl).toBeGreaterThan(0.6);
  expect(await stopServer(first)).toBe(0);
  const steps = stepsStored();

  const second = await serveForTest(options);
  await second.until(({ training }) => training.swaps - training.rollbacks >= 2);
  expect(await stopServer(second)).toBe(0);
  expect(second.output.stderr).not.toMatch(/calibration|bootstrap/);
  expect(stepsStored()).toBeGreaterThan(steps);
  expect(statSync(join(options.data, 'token')).mode & 0o777).toBe(0o600);
  expect(JSON.stringify([first.output, second.output])).not.toContain(first.token);
});

it('cancels its start when the operator opens the loop, and exits 0 when interrupted in a bootstrap', async () => {
  const served = await serveForTest({ data: emptyFolder() });
  await served.until(({ operation }) => operation?.name === 'bootstrap');
  expect(await served.operator.call('loop.open')).toMatchObject({ loop: 'open', mirror: 'flat', policy: null });
  expect(await served.until(({ operation }) => !operation)).toMatchObject({ loop: 'open', policy: null });
  const closing = served.operator.call('bootstrap.run').catch(() => undefined);
  await served.until(({ operation }) => (operation?.fraction ?? 0) > 0.1);
  expect(await stopServer(served)).toBe(0);
  await closing;
});

it.each([
  [['config', '--set', 'polcy.history=4'], 'the nearest is policy.history'],
  [['config', '--preset', 'keck'], 'no preset "keck"'],
  [['serve', '--config', 'nowhere.toml'], 'cannot read nowhere.toml'],
  [['serve', '--port', '70000'], 'from 0 to 65535'],
  [['run', '--r0', '7cm'], 'must be a number'],
  [['run', '--set', 'simulator.sensor.kind=ideal'], 'reads the truth'],
  [['run', '--r0', '70'], 'simulator.sky.r0M is 70'],
  [['run', '--policy', TINY], 'neither safetensors nor a whole ONNX model'],
  [['run', '--data', TINY], 'as a folder to write in'],
  [['report', 'nowhere'], 'cannot read nowhere'],
  [['ctl', 'loop.clos'], 'the nearest is loop.close'],
])('refuses %j in one line', async (args, message) => {
  const { code, stdout, stderr } = await pclb(...args);
  expect([code, stdout, stderr.trim().split('\n')]).toEqual([2, '', [expect.stringContaining(message)]]);
});

it('names a busy port', async () => {
  const { port } = new URL((await serveForTest()).url);
  const { code, stderr } = await pclb('serve', '--config', TINY, '--data', emptyFolder(), '--port', port);
  expect([code, stderr.trim().split('\n')]).toEqual([
    2,
    [expect.stringContaining(`port ${port}: address already in use`)],
  ]);
});

it('names a damaged file in the store, and leaves it as it is', async () => {
  const data = preparedStore();
  const file = fileIn(data, '/bootstrap.safetensors');
  writeFileSync(file, readFileSync(file).subarray(0, 5000));
  const { code, stderr } = await pclb('run', '--config', TINY, '--data', data);
  expect([code, stderr]).toEqual([
    2,
    expect.stringContaining(`${file}: it is damaged, and no longer has the checksum`),
  ]);
  expect(statSync(file).size).toBe(5000);
});

it("writes nothing to the user's home, where the tensor runtime would keep its telemetry", async () => {
  const home = emptyFolder();
  const { code } = await start(['bench', 'frame', '--config', TINY], {
    HOME: home,
    XDG_CACHE_HOME: home,
    ORT_DISABLE_TELEMETRY: undefined,
  }).ended;
  expect([code, readdirSync(home)]).toEqual([0, []]);
});

it('has help with an example for every command', async () => {
  const commands: string[][] = [[]];
  for (const words of commands) {
    const { stdout } = await pclb(...words, '--help');
    expect(stdout, words.join(' ')).toContain(`Example:\n  pclb ${words.join(' ')}`);
    const listed = /\nCommands:\n([^]*?)\n\n/.exec(stdout)?.[1] ?? '';
    for (const [, name] of listed.matchAll(/^ {2}(\w+)/gm)) if (name !== 'help') commands.push([...words, name]);
  }
  expect(commands.length).toBeGreaterThan(20);
});

it('runs the example of a bench day from an empty store', async () => {
  const [{ url, token }, folder] = [await serveForTest({ data: emptyFolder(), set: [WAITING] }), emptyFolder()];
  const env = { ...process.env, PCLB_TOKEN: token };
  const { stdout } = await promisify(execFile)(
    process.execPath,
    ['--import', 'tsx', 'examples/bench-day.ts', url, folder],
    { env },
  );
  const [, policy, integrator] = /policy ([\d.]+), integrator ([\d.]+)/.exec(stdout)!.map(Number);
  expect(policy).toBeGreaterThan(Math.max(0.7, integrator));
  expect(readdirSync(folder)).toEqual(['evening.safetensors', 'on-sky.aot.fits']);
});
