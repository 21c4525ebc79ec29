// `loop.open` always answers, flattens the mirror whenever it can be written, and never claims a flat that was not.
import { once } from 'node:events';
import { type AddressInfo, connect, createServer } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { pino } from 'pino';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { WebSocket } from 'ws';
import { totalStroke } from '../../src/hal/index.js';
import { Client } from '../../src/protocol/index.js';
import { restoringAfter } from '../../src/service/context.js';
import { Service } from '../../src/service/index.js';
import { Operations } from '../../src/service/operations.js';
import { Store } from '../../src/store/index.js';
import { type Bench, largest, serveBench, TOKEN, UNTRAINED, WAITING } from '../support/bench.js';
import { emptyFolder } from '../support/folders.js';
import { RecordingMirror } from '../support/recording-mirror.js';
import { tinyConfig } from '../support/tiny.js';

const untilTripped = async (bench: Bench): Promise<string | null> =>
  (await bench.until(({ loop }) => loop === 'tripped')).reason;

describe('a backend that hangs', () => {
  it('in its camera trips the loop, and the mirror goes to its flat and stays there when it wakes', async () => {
    const mirror = new RecordingMirror();
    const bench = await mirror.serveClosed();
    mirror.set({ hangs: 'camera' });
    expect(await untilTripped(bench)).toBe("the backend's camera.next did not return within 1 s");
    expect(await bench.call('loop.open')).toMatchObject({ mirror: 'flat', armed: false });
    const { length } = mirror.commands;
    mirror.set({});
    await sleep(200);
    expect([largest(mirror.shape), mirror.commands.length]).toEqual([0, length]);
    for (const method of ['loop.reset', 'mirror.arm', 'loop.close'] as const) await bench.call(method);
    expect(await bench.after(100)).toMatchObject({ loop: 'closed', mirror: 'shaped' });
  });

  it('in its mirror has loop.open say so, and a write that lands late is taken off again', async () => {
    const mirror = new RecordingMirror();
    const bench = await mirror.serveClosed();
    mirror.set({ hangs: 'mirror' });
    await expect(bench.call('loop.open')).rejects.toThrow(/not at its flat.*mirror.write did not return/);
    expect(await bench.call('status')).toMatchObject({ loop: 'tripped', mirror: 'unknown' });
    mirror.set({});
    await expect.poll(() => largest(mirror.shape), { timeout: 10_000 }).toBe(0);
    expect((await bench.call('loop.open')).mirror).toBe('flat');
  });
});

it('flattens the mirror of a backend that allows one connection, once its camera has woken', async () => {
  const mirror = new RecordingMirror();
  const bench = await mirror.serveClosed();
  mirror.set({ hangs: 'camera', isExclusive: true });
  await expect(bench.call('loop.open')).rejects.toThrow('EEXIST');
  mirror.set({ isExclusive: true });
  await expect.poll(() => largest(mirror.shape), { timeout: 10_000 }).toBe(0);
  expect((await bench.call('loop.reset')).loop).toBe('open');
});

it('trips on a camera that gives nothing and is slow about it, and does not wait for it on the way to the flat', async () => {
  const mirror = new RecordingMirror();
  const bench = await mirror.serveClosed();
  mirror.set({ camera: 'overstays' });
  await expect.poll(() => largest(mirror.shape), { timeout: 4000 }).toBe(0);
  expect(await untilTripped(bench)).toContain('no frame came');
});

it.each([2, 10])('flattens a mirror whose driver refuses one write in %i', async (busyEvery) => {
  const mirror = new RecordingMirror();
  const bench = await mirror.serveClosed();
  mirror.set({ busyEvery });
  expect(await untilTripped(bench)).toBe('busy');
  expect([(await bench.call('loop.open')).mirror, largest(mirror.shape)]).toEqual(['flat', 0]);
});

describe('the stored flat', () => {
  const flatOf = (value: number) => ({ channel: 'flat' as const, command: Array<number>(81).fill(value) });

  /** Serves this mirror, and stops. */
  async function serving(
    mirror: RecordingMirror,
    data: string,
    set: string[],
    use: (bench: Bench) => Promise<unknown>,
  ) {
    const bench = await serveBench([...mirror.settings, ...set], data);
    await use(bench);
    await bench.call('mirror.arm');
    await bench.stop();
  }

  it('is taken up when a bench that was off at the start is reset', async () => {
    const [mirror, data] = [new RecordingMirror(), emptyFolder()];
    await serving(mirror, data, [], ({ call }) => call('mirror.shape', flatOf(0.25)));
    mirror.set({ isOff: true });
    const service = new Service(tinyConfig(...mirror.settings), new Store(data), pino({ enabled: false }));
    onTestFinished(() => service.stop());
    await expect(service.start()).rejects.toThrow('the device is off');
    mirror.set({});
    await service.loopService.reset();
    await service.loopService.arm();
    expect([largest(mirror.shape), service.context.session.isResumed]).toEqual([0.25, true]);
  });

  it('outlasts a night with another unit', async () => {
    const [mirror, data] = [new RecordingMirror(), emptyFolder()];
    await serving(mirror, data, [], ({ call }) => call('mirror.shape', flatOf(0.25)));
    await serving(mirror, data, ['mirror.unitNm=1050'], ({ call }) => call('mirror.shape', flatOf(0.5)));
    await serving(mirror, data, [], async () => undefined);
    expect(largest(mirror.shape)).toBe(0.25);
  });

  it('is where the ramp starts, for a mirror that cannot tell its shape', async () => {
    const [mirror, data] = [new RecordingMirror(), emptyFolder()];
    mirror.set({ isMute: true });
    for (const value of [1, -1])
      await serving(mirror, data, ['mirror.maxFrameStep=0.05'], ({ call }) => call('mirror.shape', flatOf(value)));
    const { commands } = mirror;
    expect(largest(commands.slice(1).map((command, last) => command[40] - commands[last][40]))).toBeLessThan(0.05);
    expect(mirror.shape[40]).toBe(-1);
  });
});

it('flattens a mirror whose driver refuses large commands, large steps, or all for a while', async () => {
  const mirror = new RecordingMirror();
  const bench = await mirror.serveClosed();
  const closeAgain = async (): Promise<void> => {
    mirror.set({});
    for (const method of ['loop.reset', 'loop.close'] as const) await bench.call(method);
    await bench.after(100);
  };
  mirror.set({ mostTotal: totalStroke(mirror.shape) / 2 });
  expect(await untilTripped(bench)).toBe('too much current');
  await expect.poll(() => largest(mirror.shape)).toBe(0);

  await closeAgain();
  mirror.set({ mostStep: largest(mirror.shape) / 30 });
  expect([(await bench.call('loop.open')).mirror, largest(mirror.shape)]).toEqual(['flat', 0]);

  await closeAgain();
  mirror.set({ mostTotal: -1 });
  await expect(bench.call('loop.open')).rejects.toThrow('not at its flat: too much current');
  expect(await bench.after(20)).toMatchObject({ mirror: 'shaped', armed: false });
  expect(await bench.read('command')).toEqual(mirror.shape);
  mirror.set({});
  expect([(await bench.call('loop.open')).mirror, largest(mirror.shape)]).toEqual(['flat', 0]);
});

it('takes turbulence, an offset and their correction off together, in ten equal steps', async () => {
  const mirror = new RecordingMirror();
  const bench = await mirror.serveClosed(['integrator.leak=0.99']);
  await bench.call('mirror.shape', { channel: 'offset', modesNm: [0, 0, 500] });
  await bench.call('turbulence.start', { r0M: 0.08 });
  await bench.after(150);
  await bench.call('loop.open');
  const { commands } = mirror;
  const ramp = commands.slice(0, commands.findLastIndex((command) => largest(command) > 0) + 2).slice(-11);
  expect(largest(ramp[0])).toBeGreaterThan(0.1);
  ramp.forEach((command, step) => expect(largest(command) / largest(ramp[0])).toBeCloseTo(1 - step / 10, 4));
});

it('answers without an operation that will not end, and keeps the next change for when it has', async () => {
  const bench = await serveBench([WAITING, UNTRAINED]);
  const { promise: stuck, resolve: end } = Promise.withResolvers<void>();
  void bench.service.context.operations.run('bootstrap', () => stuck);
  await bench.until(({ operation }) => operation);
  expect((await bench.call('loop.open')).operation?.name).toBe('bootstrap');
  const [status] = await Promise.all([bench.call('loop.close'), sleep(100).then(end)]);
  expect(status.loop).toBe('closed');
});

describe('an operation that is still tidying up', () => {
  /** It has moved the flat, and ends only when it is told to. */
  async function tidying() {
    const bench = await serveBench([WAITING, UNTRAINED]);
    const { promise: stuck, resolve: end } = Promise.withResolvers<void>();
    const { system, service } = bench;
    const flat = system.loop.flat.map((_, cell) => Number(cell === 40));
    void service.context.operations.run('calibration', () =>
      restoringAfter(system, () => system.loop.adjust({ flat }).then(() => stuck)),
    );
    onTestFinished(() => end());
    await vi.waitUntil(() => system.loop.flat === flat && system.loop.mirror === 'flat', 10_000);
    return { ...bench, end };
  }

  it.each(['loop.open', 'mirror.disarm'] as const)(
    "keeps %s neither waiting nor from the operator's flat",
    async (method) => {
      const { call, system } = await tidying();
      // No time limit may be what lets it answer.
      const ended = vi.spyOn(Operations.prototype, 'ended');
      onTestFinished(() => ended.mockRestore());
      expect((await call(method)).operation?.name).toBe('calibration');
      expect([ended.mock.calls.length, largest(system.loop['custody'].shape!)]).toEqual([0, 0]);
    },
  );

  it('does not let an arming that waits for it undo a later disarming', async () => {
    const { call, end } = await tidying();
    await call('mirror.disarm');
    const arming = call('mirror.arm').catch((error: Error) => error.message);
    await sleep(200);
    await call('mirror.disarm');
    end();
    expect([await arming, (await call('status')).armed]).toEqual(['it did not finish: the loop was opened', false]);
  });

  it('is followed by settings and changes in the order in which they came', async () => {
    const { call, end } = await tidying();
    await call('loop.open');
    const setting = call('config.set', { path: 'calibration.framesPerPoke', value: 3 });
    const [, status] = await Promise.all([setting, call('loop.close'), sleep(100).then(end)]);
    expect(status).toMatchObject({ loop: 'closed', operation: null });
  });
});

it('applies no calibration after an opening that came while it was being stored', async () => {
  const { call, service, system } = await serveBench([WAITING, UNTRAINED]);
  const [{ calibrations }, before] = [service.context, system.calibration];
  const load = calibrations.load.bind(calibrations);
  vi.spyOn(calibrations, 'load').mockImplementation((id) => call('loop.open').then(() => load(id)));
  await expect(call('calibration.run', { steps: ['reconstructor'] })).rejects.toThrow('the loop was opened');
  expect(system.calibration).toBe(before);
});

it('ends a bootstrap whose trainer never gets to answer', async () => {
  const bench = await serveBench([WAITING, UNTRAINED]);
  const { workers } = bench.system;
  const trainer = workers.startTrainer();
  // Its answers are not heard.
  trainer['worker'].removeAllListeners('message');
  vi.spyOn(workers, 'startTrainer').mockReturnValue(trainer);
  const outcome = bench.call('bootstrap.run').catch((error: Error) => error.message);
  await bench.until(({ source, frame }) => source === 'internal' && frame > 100);
  await vi.waitUntil(() => bench.system.loop.mirror === 'flat', 10_000);
  const stopped = vi.spyOn(trainer, 'abandon');
  expect((await bench.call('loop.open')).mirror).toBe('flat');
  expect([await outcome, stopped.mock.calls.length]).toEqual(['it did not finish: the loop was opened', 1]);
  expect(await bench.call('loop.close')).toMatchObject({ loop: 'closed', source: 'sky' });
});

describe('a script', () => {
  it('trips on a frozen camera', async () => {
    const bench = await serveBench([WAITING, UNTRAINED]);
    const calibrating = bench.call('calibration.run');
    await bench.until(({ operation }) => (operation?.fraction ?? 0) > 0.1);
    await bench.call('config.set', { path: 'simulator.fault', value: 'camera-freezes' });
    await expect(calibrating).rejects.toThrow('the camera kept sending the same frame');
    expect((await bench.call('loop.open')).mirror).toBe('flat');
  });

  it('trips when the mirror stays saturated', async () => {
    const { system } = await serveBench([WAITING, UNTRAINED]);
    const pokes = { name: 'pokes', settings: { shapes: [new Float32Array(81).fill(9)], framesEach: 500 } } as const;
    const first = system.loop.frame;
    await expect(system.loop.play(pokes, { frames: 500 }, system.loop.untilOpened)).rejects.toThrow(
      'end of their stroke',
    );
    expect(system.loop.frame - first).toBeLessThan(300);
  });
});

describe('a loop.close that its link has held up', () => {
  /** While it is stalled, the link keeps what the client sends. */
  async function stallingLink({ url }: Bench): Promise<{ url: string; stall(ms: number): Promise<void> }> {
    let kept: (() => void)[] | undefined;
    const pass = (deliver: () => void): unknown => (kept ? kept.push(deliver) : deliver());
    const link = createServer({ allowHalfOpen: true }, (client) => {
      const server = connect(Number(new URL(url).port), '127.0.0.1').on('error', () => undefined);
      client.on('data', (bytes) => pass(() => server.write(bytes))).on('error', () => undefined);
      server.pipe(client);
    }).listen(0, '127.0.0.1');
    await once(link, 'listening');
    onTestFinished(() => void link.close());
    return {
      url: `http://127.0.0.1:${(link.address() as AddressInfo).port}`,
      async stall(ms) {
        const waiting: (() => void)[] = (kept = []);
        await sleep(ms);
        kept = undefined;
        // Apart, so that the request does not arrive together with the news that its client has gone.
        for (const deliver of waiting) await sleep(100, deliver());
      },
    };
  }

  it('is dropped if its client has given up, and carried out if it still waits', async () => {
    const bench = await serveBench([WAITING, UNTRAINED]);
    const link = await stallingLink(bench);
    const hasty = await Client.connect(link.url, { token: TOKEN, reconnect: false });
    const stalled = link.stall(1200);
    hasty.call('loop.close').catch(() => undefined);
    hasty.close();
    await stalled;
    expect(bench.log.map(({ msg }) => msg)).toContainEqual(expect.stringContaining('calls loop.close'));
    expect(bench.service.status().loop).toBe('open');

    const patient = await Client.connect(link.url, { token: TOKEN });
    onTestFinished(() => patient.close());
    const [, status] = await Promise.all([link.stall(1200), patient.call('loop.close')]);
    expect(status.loop).toBe('closed');
  });

  it('does not overtake the loop.open behind it', async () => {
    const bench = await serveBench([WAITING, UNTRAINED]);
    await sleep(1100);
    const [closing] = await Promise.allSettled([bench.call('loop.close'), bench.call('loop.open')]);
    expect([closing.status, (await bench.after(20)).loop]).toEqual(['rejected', 'open']);
  });

  it('is dropped if its client has withdrawn it', async () => {
    const bench = await serveBench([WAITING, UNTRAINED]);
    await sleep(1100);
    const id = bench.client['nextId'];
    const [closing] = await Promise.allSettled([bench.call('loop.close'), bench.call('request.withdraw', { id })]);
    expect([closing.status, (await bench.after(20)).loop]).toEqual(['rejected', 'open']);
  });

  it('is dropped if its client leaves while it waits for its turn', async () => {
    const bench = await serveBench([WAITING, UNTRAINED]);
    const { promise: busy, resolve: goOn } = Promise.withResolvers<void>();
    void bench.service.context.operations.inTurn(() => busy);
    const socket = new WebSocket(new URL('/ws', bench.url), { headers: { authorization: `Bearer ${TOKEN}` } });
    await once(socket, 'open');
    socket.send(JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'loop.close' }));
    await bench.until(({ operator }) => operator);
    socket.close();
    await bench.until(({ operator }) => !operator);
    goOn();
    expect((await bench.after(100)).loop).toBe('open');
  });
});

it('says when the loop cannot keep up, and gives up real-time priority while it takes its whole core', async () => {
  const mirror = new RecordingMirror();
  const bench = await mirror.serveClosed([], emptyFolder());
  mirror.set({ camera: 'spins' });
  const { alarm } = await bench.until(({ keepsUp }) => !keepsUp);
  expect(alarm?.message).toMatch(/cannot keep up: it misses [3-9]\d% of the frames/);
  expect(bench.service.status().scheduling).toBe('normal');
});
