// The steps of a night on the recording mirror, each with what must hold after it.
import { setTimeout as sleep } from 'node:timers/promises';
import { expect } from 'vitest';
import { Random } from '../../src/compute/index.js';
import { ERROR_CODES, type MethodName, RpcError, type Status } from '../../src/protocol/index.js';
import { type Bench, serveBench } from './bench.js';
import { crash } from './faults.js';
import { emptyFolder } from './folders.js';
import { type Faults, RecordingMirror } from './recording-mirror.js';

export const LIMITS = ['mirror.maxNeighbourStep=0.6', 'mirror.maxFrameStep=0.15', 'mirror.maxTotalStroke=40'];
const ANSWER_MS = 20_000;

/** A served bench, and what its operator has been told. */
export class Night {
  readonly mirror = new RecordingMirror();
  readonly data = emptyFolder();
  bench!: Bench;
  flat = new Float32Array(81);
  faults: Faults = {};
  /** The mirror has refused or hung since it was last seen flat. */
  isSuspect = false;

  constructor(private readonly limits: string[]) {}

  get status(): Status {
    return this.bench.service.status();
  }

  get isFlat(): boolean {
    return this.mirror.shape.every((value, cell) => Math.abs(value - this.flat[cell]) < 1e-6);
  }

  async start(): Promise<void> {
    this.bench = await serveBench([...this.mirror.settings, ...this.limits], this.data);
  }

  /** Undefined if it was refused. Any other error, or no answer, fails the test. */
  async call(method: MethodName, params?: object): Promise<unknown> {
    const hang = sleep(ANSWER_MS, new Error(`${method} hangs`), { ref: false }).then((error) => Promise.reject(error));
    return Promise.race([this.bench.call(method, params as never), hang]).catch((error: Error) => {
      if (!(error instanceof RpcError) || error.code === ERROR_CODES.internal) throw error;
    });
  }

  set(faults: Faults): void {
    this.mirror.set((this.faults = faults));
    this.isSuspect ||= this.hasMirrorFault;
  }

  get hasMirrorFault(): boolean {
    return (
      this.faults.hangs === 'mirror' || ['mostTotal', 'mostStep', 'busyEvery'].some((fault) => fault in this.faults)
    );
  }
}

async function expectOpening(night: Night): Promise<void> {
  const { armed, benchProblem } = night.status;
  const answer = (await night.call('loop.open')) as Status | undefined;
  expect(night.status.loop).not.toBe('closed');
  if (!answer) expect([night.hasMirrorFault, night.status.mirror === 'flat']).toEqual([true, false]);
  else if (armed && !benchProblem) expect([answer.mirror, night.isFlat]).toEqual(['flat', true]);
  else if (answer.mirror === 'flat') expect(night.isFlat).toBe(true);
}

export async function expectTrueStatus(night: Night): Promise<void> {
  const [before, taken] = [night.status, night.mirror.commands.length];
  await sleep(30);
  const after = night.status;
  const isUndisturbed = Object.keys(night.faults).length === 0 && !night.isSuspect;
  if (before.loop === 'tripped' && before.armed && !night.hasMirrorFault && !night.isSuspect)
    await expect.poll(() => night.isFlat, { timeout: 10_000 }).toBe(true);
  if (isUndisturbed && before.loop === 'open' && !before.armed && !after.armed)
    expect(night.mirror.commands.length).toBe(taken);
  if (after.loop === 'closed') expect(after.armed).toBe(true);
  await expect
    .poll(() => [night.status.mirror, night.isFlat].join(), { timeout: 5000 })
    .toMatch(/^(flat,true|shaped,false|unknown)/);
}

const shapeOf = (night: Night, seed: number, rms: number): Float32Array => {
  const { actuatorMap } = night.bench.system.bench.mirror.geometry;
  return new Random(seed).normals(81, rms).map((value, cell) => actuatorMap[cell] * value);
};

const FAULTS: Faults[] = [
  { hangs: 'camera' },
  { hangs: 'mirror' },
  { camera: 'stops' },
  { camera: 'freezes' },
  { camera: 'throws' },
  { camera: 'nan' },
  { camera: 'overstays' },
  { busyEvery: 2 },
  { mostTotal: 6 },
  { mostTotal: -1 },
  { mostStep: 0.02 },
  { tilt: 30 },
];

export const STEPS: Record<string, (night: Night, seed: number) => Promise<unknown>> = {
  open: (night) => expectOpening(night),
  close: (night) => night.call('loop.close'),
  disarm: (night) => night.call('mirror.disarm'),
  async recover(night) {
    night.set({});
    await expectOpening(night);
    for (const method of ['loop.reset', 'mirror.arm', 'loop.close'] as const) await night.call(method);
    night.isSuspect &&= night.status.loop !== 'closed';
  },
  async fault(night, seed) {
    night.set(FAULTS[seed % FAULTS.length]);
    await sleep(new Random(seed).uniform(0, 1500));
  },
  async flat(night, seed) {
    const command = shapeOf(night, seed, seed % 4 ? 0.05 : 2);
    if (await night.call('mirror.shape', { channel: 'flat', command: [...command] })) night.flat = command;
  },
  offset: (night, seed) => night.call('mirror.shape', { channel: 'offset', command: [...shapeOf(night, seed, 0.1)] }),
  turbulence: (night, seed) => night.call('turbulence.start', { r0M: seed % 2 ? 0.02 : 0.1 }),
  gain: (night, seed) => night.call('config.set', { path: 'integrator.gain', value: seed % 3 ? 0.4 : 1.9 }),
  async 'close and open at once'(night) {
    await Promise.all([night.call('loop.close'), expectOpening(night)]);
  },
  async 'interrupted calibration'(night, seed) {
    await expectOpening(night);
    const calibrating = night.call('calibration.run', { apply: false });
    await sleep(new Random(seed).uniform(0, 1000));
    await Promise.all([expectOpening(night), calibrating]);
  },
  async 'loop dies'(night) {
    crash(night.bench.system.loop['thread']);
    await night.bench.until(({ loop }) => loop === 'tripped');
  },
  async restart(night) {
    const { armed, calibration } = night.status;
    await night.bench.stop();
    if (armed && !night.hasMirrorFault) expect(night.isFlat).toBe(true);
    night.set({});
    await night.start();
    expect(night.status).toMatchObject({ loop: 'open', armed: false, calibration });
    for (const method of ['mirror.arm', 'source.confirm'] as const)
      await night.call(method, method === 'source.confirm' ? { name: 'internal' } : {});
    expect(night.isFlat).toBe(true);
  },
};
