// Prometheus metrics, fed from the loop's records on the main thread. A scrape never touches the loop.
import { Counter, Gauge, Histogram, Registry } from 'prom-client';
import type { Service } from '../runtime/index.js';

const BUCKETS_US = [50, 100, 150, 200, 250, 300, 400, 500, 600, 800, 1000, 1500, 2000, 5000, 10_000, 100_000];

export function createMetrics(service: Service): Registry {
  const registry = new Registry();
  const named = (name: string, help: string) => ({ name: `pclb_${name}`, help, registers: [registry] });
  const seconds = (name: string, help: string) =>
    new Histogram({ ...named(name, help), buckets: BUCKETS_US.map((us) => us / 1e6) });
  const latency = seconds('loop_latency_seconds', 'From frame published to command published, for every frame.');
  const compute = seconds('loop_compute_seconds', 'From the loop taking a frame to command published.');
  const frames = new Counter(named('frames_total', 'Frames that the camera delivered.'));
  const missed = new Counter(named('frames_missed_total', 'Frames skipped or answered late.'));
  service.monitor.on('frame', ({ latencyUs, computeUs, skipped, late }) => {
    latency.observe(latencyUs / 1e6);
    compute.observe(computeUs / 1e6);
    frames.inc(1 + skipped);
    missed.inc(skipped + late);
  });

  const counter = (name: string, help: string, total: () => number) =>
    new Counter({
      ...named(name, help),
      collect() {
        this.reset();
        this.inc(total());
      },
    });
  counter('policy_swaps_total', 'Policies from the trainer that went live.', () => service.status().training.swaps);
  counter(
    'policy_refusals_total',
    'Policies that failed their check before going live.',
    () => service.status().training.refusals,
  );
  counter('policy_rollbacks_total', 'Policies that failed their trial.', () => service.status().training.rollbacks);
  counter('reacquisitions_total', 'Times that lock was lost and sought again.', () => service.status().reacquisitions);

  const gauge = (name: string, help: string, value: () => number) =>
    new Gauge({
      ...named(name, help),
      collect() {
        this.set(value());
      },
    });
  gauge('strehl_ratio', 'Long-exposure Strehl ratio over the last 500 frames.', () => service.status().strehl ?? NaN);
  gauge('residual_meters', 'Rms of the observation.', () => (service.status().residualNm ?? NaN) / 1e9);
  gauge('loop_closed', '1 while the loop is closed.', () => Number(service.status().loop === 'closed'));
  gauge('loop_tripped', '1 while the loop is tripped.', () => Number(service.status().loop === 'tripped'));
  gauge('memory_bytes', 'Resident memory of the server.', () => process.memoryUsage.rss());
  return registry;
}
