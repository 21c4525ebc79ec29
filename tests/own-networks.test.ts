// Networks and trainers that users bring.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import * as tf from '@tensorflow/tfjs';
import { describe, expect, it, vi } from 'vitest';
import { FrameEngine, inspectOnnx, mixRows, rowsOf, take, withMetadata } from '../src/compute/index.js';
import { Model } from '../src/compute/onnx-model.js';
import { buildNetwork, History, loadNetwork } from '../src/controllers/index.js';
import type { RunResult } from '../src/experiments/index.js';
import { readSafetensors, type Safetensors, writeSafetensors } from '../src/formats/index.js';
import { decodePolicy, encodePolicy, onnxSignature, type Policy, policyId, policyOf } from '../src/learning/index.js';
import { decodeMessage, ERROR_CODES, fromWireArray, type WireArray } from '../src/protocol/index.js';
import { restore } from '../src/service/start-up.js';
import { importPolicy } from '../src/store/index.js';
import { expectOnlyFormatErrors } from './support/arbitraries.js';
import { type Bench, serveBench, UNTRAINED, WAITING } from './support/bench.js';
import { onnx, PLANE, proportional, renamed } from './support/models.js';
import { relativeError } from './support/numbers.js';
import { pclbJson, TINY } from './support/pclb.js';
import { basis, bench as tiny, smallAgent, tinyConfig } from './support/tiny.js';

const CALM = 'simulator.sky.r0M=0.2';
const read = (file: Uint8Array, options = {}): Promise<Policy> =>
  importPolicy(
    file,
    { config: tinyConfig(), bench: tiny },
    { load: () => Promise.reject(new Error('no store')) },
    options,
  );

describe('an ONNX model', () => {
  it('that was exported brings its leak and reconstructor, and acts as the original, in a server and in an experiment', async () => {
    const bench = await serveBench([UNTRAINED]);
    const { policy, calibration } = await bench.call('status');
    const file = await bench.download('policies', policy!, 'onnx');
    expect(inspectOnnx(file).metadata).toMatchObject({ leak: '0.99', unitNm: '1000', calibration });
    const entry = await bench.client.upload('policies', file);
    expect(entry).toMatchObject({ history: 8, filters: null, reconstructor: 'learned', calibration });
    expect(
      (await bench.client.upload('policies', await bench.download('policies', entry.id, 'onnx'))).reconstructor,
    ).toBe('learned');
    await bench.call('shadow.start', { id: entry.id });
    await bench.until(({ shadow }) => shadow!.frames > 100);
    expect((await bench.call('shadow.stop')).differenceNm).toBeLessThan(0.01);
    await bench.call('policy.activate', { id: entry.id });
    await bench.stop();
    expect(await (await serveBench([UNTRAINED], bench.data)).after(100)).toMatchObject({
      policy: entry.id,
      loop: 'closed',
    });

    writeFileSync(join(bench.data, 'own.onnx'), file);
    const run = (path: string): Promise<RunResult> =>
      pclbJson('run', '--config', TINY, '--data', bench.data, '--episodes', '2', '--policy', join(bench.data, path));
    expect((await run('own.onnx')).strehl).toBeCloseTo((await run(`policies/${policy}.safetensors`)).strehl, 3);
  });

  it('gets each history at its own depth, carries its state, and starts that afresh', async () => {
    const shapes = { observation: PLANE, pastActions: [1, 2, 9, 9], sum: PLANE };
    const model = onnx(shapes, ({ observation, pastActions, sum }) => ({
      action: tf.add(sum, take(pastActions, 1, 0, 1)),
      sum: tf.add(sum, observation),
    }));
    const policy = await read(model);
    expect(policy.description).toMatchObject({ history: 3, leak: 0.99 });
    const controller = await loadNetwork(buildNetwork(policy, basis, new FrameEngine().settings), new FrameEngine());
    const [tip, tilt] = rowsOf(basis.commands, 81);
    const history = new History(81);
    for (const action of [tilt, tip]) history.push(tip, action);
    await controller.prepareNext(history);
    for (const frames of [0, 1, 2])
      expect(relativeError(await controller.act({ observation: tip }), mixRows([tilt, tip], [1, frames]))).toBeLessThan(
        1e-4,
      );
    controller.restart!();
    expect(relativeError(await controller.act({ observation: tip }), tilt)).toBeLessThan(1e-4);
  });

  const outside = Model.encode({
    graph: { initializer: [{ name: 'w', externalData: [{ key: 'location', value: 'w.data' }] }] },
  }).finish();
  it.each<[string, Uint8Array]>([
    ['needs \\[1, 1, 9, 9\\]', onnx({ observation: [1, 1, 17, 17] }, ({ observation }) => ({ action: observation }))],
    [
      '"out.action" of shape \\[1, 81\\]',
      onnx({ observation: PLANE }, ({ observation }) => ({ action: tf.reshape(observation, [1, 81]) })),
    ],
    ['it takes "pixels"', onnx({ pixels: [4] }, ({ pixels }) => ({ action: pixels }))],
    ['no out.action', renamed(proportional(1), 'out.action', 'out.result')],
    [
      'from 1 to 63 frames',
      onnx({ observation: PLANE, pastActions: [1, 64, 9, 9] }, ({ observation }) => ({ action: observation })),
    ],
    ['outside data files', outside],
    ['nor a whole ONNX model', proportional(1).subarray(0, 40)],
    ['metadata leak is not valid', withMetadata(proportional(1), { leak: '1.5' })],
    ['trained for unitNm 250', withMetadata(proportional(1), { unitNm: '250' })],
  ])('is refused with "%s"', async (reason, model) => {
    await expect(read(model)).rejects.toThrow(new RegExp(reason));
  });

  it('that is damaged anywhere is read, or refused as bad input', async () => {
    await expectOnlyFormatErrors(withMetadata(proportional(1), { leak: '0.9' }), (file) => onnxSignature(file, 9));
  });

  it('is refused, and not stored, if it cannot be run or is not finite', async () => {
    const bench = await serveBench([WAITING]);
    const upload = (model: Uint8Array) => bench.client.upload('policies', model);
    const through = (operation: (x: tf.Tensor) => tf.Tensor): Uint8Array =>
      onnx({ observation: PLANE }, ({ observation }) => ({ action: operation(observation) }));
    await expect(
      upload(
        renamed(
          through((x) => tf.tanh(x)),
          'Tanh',
          'Tonh',
        ),
      ),
    ).rejects.toThrow(/cannot be run.*Tonh/);
    await expect(upload(through((x) => tf.log(x)))).rejects.toMatchObject({
      code: ERROR_CODES.invalidParams,
      message: expect.stringMatching('not finite'),
    });
    expect(await bench.call('policy.list')).toHaveLength(1);
  });

  it('that is unstable ends an A/B test, and leaves the loop closed on its own policy', async () => {
    const bench = await serveBench([UNTRAINED]);
    const [{ policy }, { id }] = [await bench.call('status'), await bench.client.upload('policies', proportional(-30))];
    await expect(bench.call('ab.run', { a: 'integrator', b: id })).rejects.toThrow(`policy ${id} was rolled back`);
    expect(await bench.after(700)).toMatchObject({
      policy,
      loop: 'closed',
      strehl: expect.toSatisfy((strehl) => strehl > 0.7),
    });
    expect(bench.system.policy.isOnTrial).toBe(false);
  });

  it('is refused in real time if it is too slow, but keeps its place over a restart if it was live', async () => {
    const slow = onnx({ observation: PLANE }, ({ observation }) => {
      const wide = tf.matMul(tf.ones([600, 81]), tf.matMul(tf.reshape(observation, [81, 1]), tf.ones([1, 600])));
      return { action: tf.mul(observation, tf.sigmoid(tf.mean(tf.matMul(wide, wide)))) };
    });
    const bench = await serveBench([UNTRAINED, WAITING]);
    const { id } = await bench.client.upload('policies', slow);
    await bench.call('policy.activate', { id });
    // As if the server had been started in real time.
    bench.system.bench = { ...bench.system.bench, clock: 'realtime' };
    const refusal = /too slow, since a frame takes \d+ µs .* has 1000 µs/;
    await expect(bench.client.upload('policies', slow, { leak: 0.5 })).rejects.toThrow(refusal);
    await expect(bench.call('policy.activate', { id })).rejects.toThrow(refusal);
    expect(await bench.call('policy.list')).toHaveLength(2);
    vi.spyOn(bench.system, 'useCalibration').mockResolvedValue();
    await restore(bench.service.context, bench.service.policies);
    expect(await bench.call('status')).toMatchObject({ policy: id, pinned: true, alarm: null });
  });
});

describe('weights', () => {
  const own = policyOf(smallAgent());
  const edited = (edit: (file: Safetensors) => unknown): Uint8Array => {
    const file = readSafetensors(encodePolicy(own));
    edit(file);
    return writeSafetensors(file);
  };

  it('are refused if a part of them would be passed over', async () => {
    const deeper = edited(({ tensors }) => (tensors['policy.6.bias'] = tensors['policy.4.bias']));
    await expect(read(deeper)).rejects.toThrow('tensor "policy.6.bias", which is no part');
    const describedAs = (field: string): Uint8Array =>
      edited(
        ({ metadata }) => (metadata.description = metadata.description.replace('"history"', `${field},"history"`)),
      );
    await expect(read(describedAs('"activation":"gelu"'))).rejects.toThrow('policy.activation');
    await expect(read(encodePolicy(own), { leak: 0.5 })).rejects.toThrow('option leak is not for');
    await expect(read(describedAs('"slope":0.2'))).rejects.toThrow('slope');
    expect(policyId(await read(describedAs('"activation":"tanh"')))).not.toBe(policyId(own));
  });

  it('in the published form may have other depths, kernels and activations', async () => {
    // Each layer passes its centre on, but for the first, which takes the cell two to the right.
    const layer = (planes: number, tap: number) => ({
      shape: [1, planes, 5, 5],
      data: new Float32Array(25 * planes).with(tap, 1),
    });
    const tensors = Object.fromEntries(
      [layer(3, 14), layer(1, 12), layer(1, 12), layer(1, 12)].flatMap((weight, index) => [
        [`net.${2 * index}.weight`, weight],
        [`net.${2 * index}.bias`, { shape: [1], data: Float32Array.of(0) }],
      ]),
    );
    const imported = await read(writeSafetensors({ metadata: {}, tensors }), { activation: 'tanh', actionLimit: 1 });
    const unprojected = Float32Array.from({ length: 81 * 81 }, (_, entry) => Number(entry % 82 === 0));
    const policy = { ...decodePolicy(encodePolicy(imported)), projection: unprojected };
    const controller = await loadNetwork(buildNetwork(policy, basis, new FrameEngine().settings), new FrameEngine());
    await controller.prepareNext(new History(81));
    const action = await controller.act({ observation: new Float32Array(81).with(42, 2) });
    expect(relativeError(action, new Float32Array(81).with(40, Math.tanh(Math.tanh(Math.tanh(2)))))).toBeLessThan(1e-5);
  });

  it('that are there already keep their label', async () => {
    const bench = await serveBench([WAITING]);
    const { id } = await bench.call('policy.label', { id: (await bench.call('status')).policy!, label: 'mine' });
    const again = await bench.client.upload('policies', await bench.download('policies', id), { label: 'other' });
    expect(again).toMatchObject({ id, label: 'mine' });
  });
});

describe('a trainer outside', () => {
  async function episodeOf(bench: Bench, query: string) {
    const response = await fetch(new URL(`/api/episode?${query}`, bench.url));
    type Episode = Record<'observation' | 'action', WireArray> & { frame: number[]; controller: string };
    return decodeMessage(await response.bytes(), 'msgpack') as { next: number; lost: number; episode: Episode | null };
  }

  it('gets episodes that follow on without a gap, and none from an open loop', async () => {
    const bench = await serveBench([UNTRAINED, WAITING]);
    const idle = await episodeOf(bench, 'frames=100');
    expect(idle.episode).toBeNull();
    await bench.call('loop.close');
    await bench.after(400);
    const first = await episodeOf(bench, `frames=100&from=${idle.next}`);
    const { episode, next, lost } = await episodeOf(bench, `frames=100&from=${first.next}`);
    const frames = [...first.episode!.frame, ...episode!.frame];
    expect([lost, frames]).toEqual([0, frames.map((_, index) => frames[0] + index)]);
    expect(fromWireArray(episode!.action).slice(-81)).toEqual(bench.system.loop.telemetry.copy(next - 1, 'action'));
    expect((await fetch(new URL('/api/episode?from=99999999', bench.url))).status).toBe(400);
  });

  it('has a better policy taken and a worse one dropped, without control, and never replaces a pinned one', async () => {
    const bench = await serveBench([UNTRAINED, CALM]);
    const trainer = await bench.connect({ name: 'trainer' });
    const upload = async (gain: number): Promise<string> =>
      (await trainer.upload('policies', proportional(gain), { origin: 'trainer', reconstructor: 'live' })).id;
    const [slow, brisk, wrong] = [await upload(0.1), await upload(0.4), await upload(-1)];
    await bench.call('policy.activate', { id: slow, trial: false });
    await expect(trainer.call('policy.offer', { id: brisk })).rejects.toThrow('pinned');
    await bench.call('policy.unpin');
    await bench.after(500);
    // The operator steps in between the check and the trial.
    vi.spyOn(bench.service['training'], 'leave').mockImplementationOnce(() => bench.system.loop.open());
    await expect(trainer.call('policy.offer', { id: brisk })).rejects.toThrow('opened');
    expect((await bench.call('loop.close')).policy).toBe(slow);
    await bench.after(500);
    expect(await trainer.call('policy.offer', { id: brisk })).toEqual({ id: brisk, isLive: true, reason: null });
    await bench.after(500);
    expect(await trainer.call('policy.offer', { id: wrong })).toMatchObject({
      isLive: false,
      reason: expect.stringMatching("times the live policy's variance"),
    });
    expect(await bench.call('status')).toMatchObject({
      policy: brisk,
      loop: 'closed',
      training: { swaps: 1, refusals: 1, rollbacks: 0 },
    });
  });
});
