import { truncateSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it, vi } from 'vitest';
import { writeSafetensors } from '../../src/formats/index.js';
import { decodePolicy, encodePolicy, type ConvolutionalPolicy } from '../../src/learning/index.js';
import { type Bench, serveBench, UNTRAINED, WAITING } from '../support/bench.js';

import { relativeError } from '../support/numbers.js';

const EAGER = 'store.saveEverySeconds=0.1';

async function importVariant(
  bench: Bench,
  change: (policy: ConvolutionalPolicy) => Partial<ConvolutionalPolicy>,
): Promise<string> {
  const policy = bench.system.policy.current as ConvolutionalPolicy;
  return (await bench.client.upload('policies', encodePolicy({ ...policy, ...change(policy) }))).id;
}
const scaled = (factor: number) => (policy: ConvolutionalPolicy) => ({
  weights: policy.weights.map((weight) => factor * weight),
});
const afterSwaps = (bench: Bench, swaps: number) =>
  bench.until(({ training }) => training.swaps - training.rollbacks >= swaps);

describe('the trainer', () => {
  it('leaves a lineage with scores, in bounded room, and spares what is labelled', async () => {
    const bench = await serveBench([EAGER, 'store.policies=4']);
    const { policy: id } = await afterSwaps(bench, 2);
    await bench.call('policy.label', { id: id!, label: 'keep <me>' });
    await afterSwaps(bench, 9);
    const { policy } = await bench.call('trainer.stop');
    const entries = await bench.call('policy.list');
    const byId = new Map(entries.map((entry) => [entry.id, entry]));
    expect(entries).toHaveLength(4);
    expect(byId.get(id!)?.label).toBe('keep <me>');
    let root = byId.get(policy!)!;
    while (root.parent) root = byId.get(root.parent)!;
    expect(root).toMatchObject({ origin: 'bootstrap', scores: { strehl: expect.toSatisfy((strehl) => strehl > 0.6) } });
  });

  it("never replaces an operator's choice, not even after a restart, until it is unpinned", async () => {
    const bench = await serveBench([EAGER]);
    await afterSwaps(bench, 2);
    const { id } = (await bench.call('policy.list')).at(-1)!;
    await bench.call('policy.activate', { id, trial: false });
    const stored = (await bench.call('policy.list')).length;
    await expect
      .poll(async () => (await bench.call('policy.list')).length, { timeout: 60_000 })
      .toBeGreaterThan(stored + 1);
    expect(await bench.call('status')).toMatchObject({ policy: id, pinned: true });
    await bench.stop();

    const again = await serveBench([], bench.data);
    expect(await again.after(800)).toMatchObject({ policy: id, pinned: true, training: { swaps: 0 } });
    await again.call('policy.unpin');
    expect((await afterSwaps(again, 1)).policy).not.toBe(id);
  });
});

describe('a restart', () => {
  it('finds the pinned policy and the one before it, whatever another bench has done in the store', async () => {
    const bench = await serveBench([EAGER, 'store.policies=4']);
    await afterSwaps(bench, 2);
    const { policy: before } = await bench.call('policy.pin');
    await bench.call('policy.unpin');
    await afterSwaps(bench, 4);
    const { policy: pinned } = await bench.call('policy.pin');
    await bench.call('policy.activate', { id: before!, trial: false });
    await bench.call('policy.activate', { id: pinned!, trial: false });
    await bench.stop();

    const other = await serveBench(
      [EAGER, 'store.policies=4', WAITING, 'simulator.sensor.biasElectrons=1'],
      bench.data,
    );
    await other.call('calibration.apply', { id: (await other.call('calibration.list'))[0].id });
    await other.call('policy.activate', { id: (await other.call('policy.list')).at(-1)!.id });
    await other.call('policy.unpin');
    await other.call('loop.close');
    await afterSwaps(other, 5);
    await other.stop();

    const again = await serveBench([WAITING], bench.data);
    expect(await again.call('status')).toMatchObject({ policy: pinned, pinned: true });
    expect((await again.call('policy.rollback')).id).toBe(before);
  });

  it('raises an alarm for a damaged policy, and goes on from the bootstrap', async () => {
    const bench = await serveBench([WAITING]);
    const [{ policy }, id] = [await bench.call('status'), await importVariant(bench, scaled(1.001))];
    await bench.call('policy.activate', { id });
    await bench.stop();
    truncateSync(join(bench.data, 'policies', `${id}.safetensors`), 3000);
    const again = await serveBench([WAITING], bench.data);
    expect(await again.call('status')).toMatchObject({ policy, alarm: { message: expect.stringContaining(id) } });
  });
});

describe('an operator', () => {
  it('pins the policy that is stored, even while a trial ends', async () => {
    const bench = await serveBench();
    await bench.until(() => bench.system.policy.isOnTrial);
    const usePolicy = bench.system.policy.use.bind(bench.system.policy);
    vi.spyOn(bench.system.policy, 'use').mockImplementationOnce((policy) =>
      bench.after(200).then(() => usePolicy(policy)),
    );
    expect((await bench.call('policy.pin')).policy).toBe(bench.service.context.session.policy!.id);
  });

  it('rolls back to the policy before an activation, and from a trained one to its parent', async () => {
    const bench = await serveBench();
    const [first] = await bench.call('policy.list');
    await afterSwaps(bench, 2);
    const { policy: trained } = await bench.call('policy.pin');
    const twin = await importVariant(bench, scaled(1.001));
    await bench.call('policy.activate', { id: twin, trial: false });
    expect((await bench.call('status')).training.waitsFor).toBe('policy.unpin');
    await expect(bench.call('policy.delete', { id: twin })).rejects.toThrow('is live');
    expect((await bench.call('policy.rollback')).id).toBe(trained);
    expect((await bench.call('policy.rollback')).id).toBe(first.id);
    await expect(bench.call('policy.rollback')).rejects.toThrow('no parent');
    await bench.call('policy.delete', { id: twin });
    expect((await bench.call('policy.list')).map(({ id }) => id)).toEqual([trained, first.id]);
  });

  it('is told that a ruined policy was rolled back, even just after closing', async () => {
    const bench = await serveBench([UNTRAINED, WAITING]);
    const [{ policy }, id] = [await bench.call('status'), await importVariant(bench, scaled(0))];
    await bench.call('loop.close');
    await expect(bench.call('policy.activate', { id })).rejects.toThrow('was rolled back');
    expect(await bench.call('status')).toMatchObject({ policy, pinned: false, loop: 'closed' });
  });

  it('exports a policy that imports as the same, and cannot import one for another bench', async () => {
    const bench = await serveBench([WAITING]);
    const id = (await bench.call('status')).policy!;
    const file = await bench.download('policies', id);
    expect((await bench.client.upload('policies', file)).id).toBe(id);
    expect(decodePolicy(file)).toEqual(bench.system.policy.current);
    const slower = ({ description }: ConvolutionalPolicy) => ({
      description: { ...description, binding: { ...description.binding, delayFrames: 3 } },
    });
    await expect(importVariant(bench, slower)).rejects.toThrow('trained for delayFrames 3, but this bench has 2');
    await expect(importVariant(bench, () => ({ projection: new Float32Array(81 * 81).fill(1) }))).rejects.toThrow(
      'amplifies an action 81.0 times',
    );
    await expect(bench.client.upload('policies', file.subarray(0, -8))).rejects.toThrow('cut short');
    const watcher = await bench.connect({ token: undefined });
    await expect(watcher.upload('policies', file)).rejects.toThrow('needs the operator token');
  });

  it('imports published weights, whose planes are the newest observation, then the oldest', async () => {
    const bench = await serveBench([WAITING]);
    // One channel that passes on a tenth of plane 1, kept positive by a bias that the last layer takes off.
    const centre = (planes: number, plane: number, weight: number) => ({
      shape: [1, planes, 3, 3],
      data: new Float32Array(9 * planes).with(9 * plane + 4, weight),
    });
    const bias = (value: number) => ({ shape: [1], data: Float32Array.of(value) });
    const tensors = {
      'net.0.weight': centre(5, 1, 0.1),
      'net.0.bias': bias(1),
      'net.2.weight': centre(1, 0, 1),
      'net.2.bias': bias(0),
      'net.4.weight': centre(1, 0, 1),
      'net.4.bias': bias(-1),
    };
    const { id, history } = await bench.client.upload('policies', writeSafetensors({ metadata: {}, tensors }), {
      actionLimit: 1,
    });
    expect(history).toBe(3);
    await bench.call('policy.activate', { id });
    await bench.call('loop.close');
    await bench.after(20);
    const { records } = bench.system.loop;
    const index = records.count - 1;
    expect(
      relativeError(
        records.vector(index, 'action'),
        records.vector(index - 2, 'observation').map((value) => value / 10),
      ),
    ).toBeLessThan(1e-3);
  });

  it('sees in shadow mode that the live policy would act as it does, and that an idle one would do worse', async () => {
    const bench = await serveBench([UNTRAINED]);
    const shadow = async (id: string) => {
      await bench.call('shadow.start', { id });
      await bench.until((status) => status.shadow!.frames > 300);
      expect(await bench.read('shadow')).toHaveLength(81);
      return bench.call('shadow.stop');
    };
    const { policy } = await bench.call('status');
    expect((await shadow(policy!)).differenceNm).toBeLessThan(0.01);
    const idle = await shadow(await importVariant(bench, scaled(0)));
    expect(idle.ownResidualNm).toBeGreaterThan(1.1 * idle.appliedResidualNm!);
    expect(await bench.call('status')).toMatchObject({ policy, strehl: expect.toSatisfy((strehl) => strehl > 0.75) });
  });

  it('compares two controllers mode by mode, and finds the loop as it was', async () => {
    const bench = await serveBench([UNTRAINED, 'simulator.sky.r0M=0.12']);
    const { policy } = await bench.call('status');
    const { a, b } = await bench.call('ab.run', {
      a: await importVariant(bench, scaled(1.001)),
      b: 'integrator',
      rounds: 2,
      frames: 200,
    });
    expect(a.varianceNm2).toHaveLength(44);
    expect([a.residualNm < b.residualNm, a.strehl! > b.strehl!]).toEqual([true, true]);
    await bench.after(5);
    expect([bench.system.loop.isDrivenByPolicy, bench.service.status().policy]).toEqual([true, policy]);
  });
});
