// The operator's recording, and the one that each trip leaves.
import { setTimeout as sleep } from 'node:timers/promises';
import { calibratedBench } from '../calibration/index.js';
import { Refusal } from '../errors.js';
import type { Bytes } from '../formats/index.js';
import { type Format, models, type Params, type RecordingEntry, type Status } from '../protocol/index.js';
import { DETAIL_SLOTS, type RecordSpan } from '../rtc/index.js';
import { asAot } from '../store/index.js';
import type { Uses } from './context.js';
import { type Recorded, Recorder, type RecordingPlan } from './recorder.js';

// The rest of the ring is the time that there is to copy them.
const TRIP_FRAMES = Math.floor(0.75 * DETAIL_SLOTS);
const RAMP_DOWN_MS = 30;

export class RecordingService {
  /** Records lost by recordings that have ended. */
  lost = 0;
  private readonly running = new Map<string, Recorder>();
  private tripSaved: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly context: Uses<
      Recorded | 'describedBench',
      'loop' | 'operations' | 'recordings' | 'calibrations' | 'events'
    >,
  ) {
    context.loop.on('state', (state) => {
      if (state.loop !== 'tripped') return;
      const saved = this.saveTrip(state.reason).catch((error: Error) =>
        context.events.alarm(`the trip's records are not stored: ${error.message}`),
      );
      this.tripSaved = Promise.all([this.tripSaved, saved]);
    });
  }

  get status(): Status['recording'] {
    const entry = this.operators?.entry;
    return entry ? { id: entry.id, frames: entry.frames, lost: entry.lost } : null;
  }

  private get operators(): Recorder | undefined {
    return [...this.running.values()].find(({ entry }) => entry.origin === 'operator');
  }

  start({ streams, frames, label }: Params<'recording.start'>): Promise<RecordingEntry> {
    const { loop, operations } = this.context;
    return operations.inTurn(async () => {
      if (this.operators) throw new Refusal(`recording ${this.operators.entry.id} is under way; call recording.stop`);
      const about: RecordingPlan = { origin: 'operator', streams: [...new Set(streams)], label };
      return (await this.record(about, { first: loop.records.count, count: frames ?? Infinity })).entry;
    });
  }

  async stop(): Promise<RecordingEntry> {
    const entry = await this.end('it was stopped');
    if (!entry) throw new Refusal('nothing is being recorded');
    return entry;
  }

  async end(reason: string): Promise<RecordingEntry | undefined> {
    return this.operators?.stop(reason);
  }

  async wait(id: string): Promise<RecordingEntry> {
    const { recordings } = this.context;
    return this.running.get(id)?.ended ?? recordings.recounted(await recordings.get(id));
  }

  async list(): Promise<RecordingEntry[]> {
    const { recordings } = this.context;
    const entries: RecordingEntry[] = [];
    for (const listed of await recordings.list()) {
      const entry = this.running.get(listed.id)?.entry ?? (await recordings.recounted(listed).catch(() => listed));
      entries.push({ ...entry, label: listed.label });
    }
    return entries;
  }

  async delete(id: string): Promise<string[]> {
    const { recordings } = this.context;
    if (this.running.has(id)) throw new Refusal(`recording ${id} is under way; call recording.stop`);
    await recordings.remove((await recordings.get(id)).id);
    return [id];
  }

  /** Of one that is under way, what has been written so far. */
  async export(id: string, format: Format<'recordings'>): Promise<Bytes> {
    const { system, recordings, calibrations } = this.context;
    const { calibration } = await recordings.get(id);
    const recording = await recordings.open(id);
    if (format === 'fits') return recording.asOneFile();
    if (!calibration) throw new Refusal(`recording ${id} was made without a calibration, which AOT needs`);
    const recorded = await calibrations.load(calibration);
    return asAot(recording, recorded, calibratedBench(system.describedBench, recorded.bundle));
  }

  async finish(): Promise<void> {
    await Promise.all([this.end('the server was stopped'), this.tripSaved]);
  }

  private async record(about: RecordingPlan, span: RecordSpan): Promise<Recorder> {
    const { system, recordings, events } = this.context;
    const recorder = await Recorder.start(system, recordings, about, span);
    const { id } = recorder.entry;
    this.running.set(id, recorder);
    void recorder.ended.then(({ lost }) => {
      this.running.delete(id);
      this.lost += lost;
      if (recorder.failure) events.alarm(`recording ${id} has ended early: ${recorder.failure}`);
      if (lost > 0) events.alarm(`recording ${id} lost ${lost} records, because the disk was too slow`);
    });
    return recorder;
  }

  private async saveTrip(reason: string): Promise<void> {
    const { system, loop, recordings } = this.context;
    await sleep(RAMP_DOWN_MS);
    const count = Math.min(TRIP_FRAMES, loop.records.count);
    const about: RecordingPlan = { origin: 'trip', streams: models.recordedStream.options, label: '' };
    const recorder = await this.record(about, { first: loop.records.count - count, count });
    await recorder.stop(`the loop tripped, because ${reason}`);
    const unlabelled = (await recordings.list()).filter(({ origin, label }) => origin === 'trip' && label === '');
    for (const { id } of unlabelled.slice(system.config.store.tripRecordings)) await recordings.remove(id);
  }
}
