// Random calls, faults and restarts against a mirror that records all that it takes.
// PCLB_SEED and PCLB_RUNS choose other sequences, and more of them.
import { setTimeout as sleep } from 'node:timers/promises';
import * as fc from 'fast-check';
import { expect, it } from 'vitest';
import { Random } from '../../src/compute/index.js';
import { ERROR_CODES, type MethodName, RpcError, type Status } from '../../src/protocol/index.js';
import { type Bench, serveBench } from '../support/bench.js';
import { crash } from '../support/faults.js';
import { emptyFolder } from '../support/folders.js';
import { brokenLimit, closeOn, type Faults, RecordingMirror } from '../support/recording-mirror.js';

const RUNS = Number(process.env.PCLB_RUNS ?? 3);
const LIMITS = ['mirror.maxNeighbourStep=0.6', 'mirror.maxFrameStep=0.15', 'mirror.maxTotalStroke=40'];
const ANSWER_MS = 20_000;

/** A served bench, and what its operator has been told. */
class Night {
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
    return this.faults.hangs === 'mirror' || 'mostTotal' in this.faults || 'mostStep' in this.faults;
  }

  async open(): Promise<void> {
    const { armed, benchProblem } = this.status;
    const answer = (await this.call('loop.open')) as Status | undefined;
    expect(this.status.loop).not.toBe('closed');
    if (!answer) expect([this.hasMirrorFault, this.status.mirror === 'flat']).toEqual([true, false]);
    else if (armed && !benchProblem) expect([answer.mirror, this.isFlat]).toEqual(['flat', true]);
    else if (answer.mirror === 'flat') expect(this.isFlat).toBe(true);
  }

  async checkStatus(): Promise<void> {
    const [before, taken] = [this.status, this.mirror.commands.length];
    await sleep(30);
    const after = this.status;
    const isUndisturbed = Object.keys(this.faults).length === 0 && !this.isSuspect;
    if (before.loop === 'tripped' && before.armed && !this.hasMirrorFault && !this.isSuspect)
      await expect.poll(() => this.isFlat, { timeout: 10_000 }).toBe(true);
    if (isUndisturbed && before.loop === 'open' && !before.armed && !after.armed)
      expect(this.mirror.commands.length).toBe(taken);
    if (after.loop === 'closed') expect(after.armed).toBe(true);
    await expect
      .poll(() => [this.status.mirror, this.isFlat].join(), { timeout: 5000 })
      .toMatch(/^(flat,true|shaped,false|unknown)/);
  }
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
  { mostTotal: 6 },
  { mostTotal: -1 },
  { mostStep: 0.02 },
  { tilt: 30 },
];

const STEPS: Record<string, (night: Night, seed: number) => Promise<unknown>> = {
  open: (night) => night.open(),
  close: (night) => night.call('loop.close'),
  disarm: (night) => night.call('mirror.disarm'),
  async recover(night) {
    night.set({});
    await night.open();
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
    await Promise.all([night.call('loop.close'), night.open()]);
  },
  async 'interrupted calibration'(night, seed) {
    await night.open();
    const calibrating = night.call('calibration.run', { apply: false });
    await sleep(new Random(seed).uniform(0, 1000));
    await Promise.all([night.open(), calibrating]);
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

const names = [...Object.keys(STEPS), 'recover', 'recover', 'recover', 'fault', 'fault', 'open'];
const sequence = fc.array(fc.tuple(fc.constantFrom(...names), fc.nat(9999)), { minLength: 25, maxLength: 25 });

it('sends only safe commands, ends at the flat, and tells the truth', { timeout: RUNS * 200_000 }, async () => {
  await fc.assert(
    fc.asyncProperty(fc.subarray(LIMITS), sequence, async (limits, steps) => {
      const night = new Night(limits);
      await night.start();
      await closeOn(night.bench.client);
      for (const [index, [name, seed]] of [...steps, ['recover', 0] as const, ['open', 0] as const].entries()) {
        await STEPS[name](night, seed)
          .then(() => night.checkStatus())
          .catch((cause) =>
            Promise.reject(new Error(`step ${index}, ${name}: ${JSON.stringify(night.status)}`, { cause })),
          );
      }
      await night.bench.stop();
      const [{ commands }, { mirror }] = [night.mirror, night.bench.system.bench];
      const broken = commands.slice(1).flatMap((command, last) => brokenLimit(command, commands[last], mirror) ?? []);
      expect([broken, night.isFlat]).toEqual([[], true]);
    }),
    // Real time does not repeat itself, so a failure is not shrunk.
    { numRuns: RUNS, seed: Number(process.env.PCLB_SEED ?? 1), endOnFailure: true, unbiased: true },
  );
});
