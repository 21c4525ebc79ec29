// Beside other programs, and without the right to real-time priority.
import { execFileSync, spawn } from 'node:child_process';
import { getPriority } from 'node:os';
import { expect, it, onTestFinished } from 'vitest';
import { allowedCores } from '../../src/threads/index.js';
import { emptyFolder } from '../support/folders.js';
import { BIN, TINY } from '../support/pclb.js';
import { serveForTest } from '../support/server.js';

const isLinux = process.platform === 'linux';

it.runIf(isLinux)('says once that the trainer of a bootstrap is starved, and still opens and goes on', async () => {
  const { operator, until, url } = await serveForTest({
    data: emptyFolder(),
    set: ['bench.clock=realtime', 'bootstrap.dynamicsSteps=100000'],
  });
  await until(({ operation, training }) => operation?.name === 'bootstrap' && training.cpuShare !== null);
  const others = allowedCores().map((core) =>
    spawn('taskset', ['-c', String(core), 'sh', '-c', 'while :; do :; done']),
  );
  onTestFinished(() => others.forEach((other) => other.kill()));
  await until(({ training }) => training.starved);
  expect(await (await fetch(`${url}/metrics`)).text()).toContain('\npclb_training_starved 1');
  expect((await operator.call('alarm.list')).filter(({ message }) => message.includes('starved'))).toHaveLength(1);
  expect((await operator.call('loop.open')).mirror).toBe('flat');
  await operator.call('controller.select', { name: 'integrator' });
  expect((await operator.call('loop.close')).loop).toBe('closed');
});

it.runIf(isLinux)("gives the empty loop the loop's own priority, and counts the camera's slips", () => {
  const unprivileged = [
    '--rtprio=0',
    '--nice=0',
    ...(process.getuid!() === 0 ? ['setpriv', '--bounding-set=-sys_nice'] : []),
  ];
  const command = [BIN, 'bench', 'loop', '--config', TINY, '--data', emptyFolder(), '--seconds', '2', '--json'];
  command.push('--set', 'loop.controller=integrator');
  const { loop } = JSON.parse(
    String(execFileSync('prlimit', [...unprivileged, process.execPath, ...command], { stdio: 'pipe' })),
  );
  expect(loop).toMatchObject({ scheduling: 'normal', emptyLoopNice: getPriority() });
  expect(loop.missedShare).toBeCloseTo(loop.loopMissedShare + loop.slippedShare, 9);
});
