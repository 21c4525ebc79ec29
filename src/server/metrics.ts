// Prometheus metrics, fed from the loop's records on the main thread. A scrape never touches the loop.
import { PerformanceObserver } from 'node:perf_hooks';
import { Counter, Gauge, Histogram, Registry } from 'prom-client';
import type { Status } from '../protocol/index.js';
import { TRIP_KINDS } from '../rtc/index.js';
import type { Service } from '../service/index.js';

// Steps of 19% from 16 µs to 16 ms, so that a quantile is good to a few percent wherever it lies.
const FINE = Array.from({ length: 41 }, (_, step) => Number((15.625e-6 * 2 ** (step / 4)).toPrecision(3)));
const COARSE = FINE.filter((_, step) => step % 2 === 0);
const SLOW = [0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 60];

export class Metrics {
  private readonly registry = new Registry();
  private readonly observer: PerformanceObserver;
  private status: Status;

  constructor(
    private readonly service: Service,
    clients: () => number,
  ) {
    this.status = service.status();
    const collections = this.histogram(
      'gc_duration_seconds',
      'Garbage collections: those that the loop schedules, and all on the main thread.',
      COARSE,
      'thread',
    );
    this.observer = new PerformanceObserver((list) =>
      list.getEntries().forEach(({ duration }) => collections.observe({ thread: 'main' }, duration / 1000)),
    );
    this.observer.observe({ entryTypes: ['gc'] });
    this.followFrames(collections.labels('loop'));
    this.followEvents();
    this.readOnScrape(clients);
  }

  get contentType(): string {
    return this.registry.contentType;
  }

  scrape(): Promise<string> {
    this.status = this.service.status();
    return this.registry.metrics();
  }

  close(): void {
    this.observer.disconnect();
  }

  private followFrames(collections: Pick<Histogram.Internal<string>, 'observe'>): void {
    const latency = this.histogram(
      'loop_latency_seconds',
      'From frame published to command published, for every frame.',
      FINE,
    );
    const stages = this.histogram(
      'loop_stage_seconds',
      'The latency by stage, and the work that is deferred until after the command.',
      FINE,
      'stage',
    );
    const [wake, reconstruct, control, deferred] = ['wake', 'reconstruct', 'control', 'deferred'].map((stage) =>
      stages.labels(stage),
    );
    const jitter = this.histogram(
      'loop_jitter_seconds',
      'How far the time between two commands is from the frame period.',
      FINE,
    );
    const frames = new Counter(this.named('frames_total', 'Frames that the camera delivered.'));
    const missed = new Counter(this.named('frames_missed_total', 'Frames dropped or answered late.'));
    const dropped = new Counter(this.named('frames_dropped_total', 'Frames that the loop never saw.'));
    const clipped = new Counter(
      this.named('actuator_saturations_total', 'Actuators at a stroke limit, summed over frames.'),
    );
    const periodUs = 1e6 / this.service.context.system.bench.frameRateHz;
    let lastSentUs: number | undefined;
    this.service.monitor.on('frame', (frame) => {
      const sentUs = frame.publishedUs + frame.latencyUs;
      latency.observe(frame.latencyUs / 1e6);
      wake.observe((frame.latencyUs - frame.computeUs) / 1e6);
      reconstruct.observe(frame.reconstructUs / 1e6);
      control.observe((frame.computeUs - frame.reconstructUs) / 1e6);
      deferred.observe(frame.deferredUs / 1e6);
      if (frame.collectUs > 0) collections.observe(frame.collectUs / 1e6);
      if (lastSentUs) jitter.observe(Math.abs(sentUs - lastSentUs - periodUs) / 1e6);
      lastSentUs = sentUs;
      frames.inc(1 + frame.skipped);
      missed.inc(frame.skipped + frame.late);
      dropped.inc(frame.skipped);
      clipped.inc(frame.saturated);
    });
  }

  private followEvents(): void {
    const { system, events } = this.service.context;
    const trips = new Counter(this.named('trips_total', 'Trips of the guard, by reason.', 'reason'));
    const alarms = new Counter(this.named('alarms_total', 'Alarms that were raised.'));
    const updates = this.histogram('training_update_seconds', "One episode's training.", SLOW);
    // A series that first appears at 1 shows no increase.
    for (const reason of TRIP_KINDS) trips.inc({ reason }, 0);
    system.loop.on('state', (state) => state.loop === 'tripped' && trips.inc({ reason: state.kind }));
    events.on('event', (event) => {
      if (event.kind === 'alarm') alarms.inc();
      if (event.kind === 'update') updates.observe(event.seconds);
    });
  }

  private readOnScrape(clients: () => number): void {
    const { context, recordings } = this.service;
    const read = (name: string, help: string, value: (status: Status) => number | null | undefined): void => {
      const metric: Counter | Gauge = new (name.endsWith('_total') ? Counter : Gauge)({
        ...this.named(name, help),
        collect: () => {
          const now = value(this.status);
          metric.reset();
          if (now === null || now === undefined) metric.remove({});
          else metric.inc(now);
        },
      });
    };
    read('loop_closed', '1 while the loop is closed.', ({ loop }) => Number(loop === 'closed'));
    read('loop_tripped', '1 while the loop is tripped.', ({ loop }) => Number(loop === 'tripped'));
    const selected: Gauge = new Gauge({
      ...this.named(
        'controller_selected',
        '1 for the controller that is selected, and 0 for the others.',
        'controller',
      ),
      collect: () => {
        for (const name of this.status.controllers)
          selected.set({ controller: name }, Number(name === this.status.controller));
      },
    });
    read('mirror_armed', '1 while the mirror may be moved.', ({ armed }) => Number(armed));
    read('frame_period_seconds', 'The budget of one frame.', () => 1 / context.system.bench.frameRateHz);
    read(
      'real_time_ratio',
      'Frames delivered in the last second, over the frame rate.',
      ({ realTimeFactor }) => realTimeFactor,
    );
    read(
      'frames_slipped_total',
      'Frame periods for which the simulator made no frame.',
      ({ framesSlipped }) => framesSlipped,
    );
    read('strehl_ratio', 'Long-exposure Strehl ratio over the last 500 frames.', ({ strehl }) => strehl);
    read(
      'residual_meters',
      'Rms of the observation over the last second.',
      ({ residualNm }) => residualNm && residualNm / 1e9,
    );
    read('reacquisitions_total', 'Times that lock was lost and sought again.', ({ reacquisitions }) => reacquisitions);
    read('policy_swaps_total', 'Policies from the trainer that went live.', ({ training }) => training.swaps);
    read(
      'policy_refusals_total',
      'Policies that failed their check before going live.',
      ({ training }) => training.refusals,
    );
    read('policy_rollbacks_total', 'Policies that failed their trial.', ({ training }) => training.rollbacks);
    read('training_running', '1 while the trainer should be at work.', ({ training }) => Number(training.running));
    read(
      'training_cpu_ratio',
      'Processor time that the trainer got in the last 10 s, over what it asked for.',
      ({ training }) => training.cpuShare,
    );
    read('training_starved', '1 while the trainer gets next to no processor time.', ({ training }) =>
      Number(training.starved),
    );
    read('training_dynamics_loss', 'Of the last update.', ({ training }) => training.lastUpdate?.dynamicsLoss);
    read('training_policy_loss', 'Of the last update.', ({ training }) => training.lastUpdate?.policyLoss);
    read('training_buffer_ratio', 'How full the online buffer is.', ({ training }) => training.bufferShare);
    read(
      'records_lost_total',
      'Records that the recorder, or these metrics, did not reach in time.',
      ({ recording }) => this.service.monitor.recordsLost + recordings.lost + (recording?.lost ?? 0),
    );
    read('clients', 'Open WebSocket connections.', clients);
    read('memory_bytes', 'Resident memory of the server.', () => process.memoryUsage.rss());
  }

  private histogram(name: string, help: string, buckets: number[], ...labelNames: string[]): Histogram {
    return new Histogram({ ...this.named(name, help, ...labelNames), buckets });
  }

  private named(name: string, help: string, ...labelNames: string[]) {
    return { name: `pclb_${name}`, help, labelNames, registers: [this.registry] };
  }
}
