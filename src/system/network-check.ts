// Runs a user's network before it may drive the mirror. That takes a process, since a thread that hangs cannot be ended.
import { fork } from 'node:child_process';
import { InputError } from '../errors.js';
import type { Policy } from '../learning/index.js';
import { buildPolicy } from '../rtc/index.js';
import { entryOf } from '../threads/index.js';
import type { CheckRequest, CheckResult } from './entries/network-check.js';
import type { Needs } from './system.js';

const ANSWER_SECONDS = 30;

/** Refuses one that cannot be loaded, gives values that are not finite, or takes longer than `mostUs` for a whole frame. */
export async function checkNetwork(
  policy: Policy,
  { config, bench, calibration }: Needs<'config' | 'bench' | 'calibration'>,
  mostUs = bench.clock === 'realtime' ? 1e6 / bench.frameRateHz : Infinity,
): Promise<void> {
  const { engine } = config.loop;
  const request: CheckRequest = { build: buildPolicy(policy, calibration!, bench, engine.name), bench, engine };
  const child = fork(entryOf('network-check'), { serialization: 'advanced', execArgv: [], stdio: 'ignore' });
  const kill = (): void => void child.kill('SIGKILL');
  process.once('exit', kill);
  const { promise, resolve, reject } = Promise.withResolvers<CheckResult>();
  const timer = setTimeout(resolve, 1000 * ANSWER_SECONDS, { problem: `it gave no result in ${ANSWER_SECONDS} s` });
  child.on('message', resolve).on('error', reject);
  child.on('close', (code, signal) => resolve({ problem: `it ended the process that tried it (${signal ?? code})` }));
  child.send(request, () => undefined);
  const result = await promise.finally(() => {
    clearTimeout(timer);
    process.off('exit', kill);
    kill();
  });
  if ('problem' in result) throw new InputError(`the policy was refused: ${result.problem}`);
  if (result.frameUs <= mostUs) return;
  throw new InputError(
    `the policy was refused: it is too slow, since a frame takes ${result.frameUs.toFixed(0)} µs with its reconstruction, and this bench has ${mostUs.toFixed(0)} µs`,
  );
}
