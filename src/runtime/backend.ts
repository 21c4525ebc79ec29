// Starts the bench that the configuration names, and exposes what is not on the frame path.
import type { BenchDescription, ScienceCamera, SwitchableSource } from '../hal/index.js';
import {
  type Conditions,
  createLink,
  describeSimulatedBench,
  simulatedScienceCamera,
  type SimulatorClock,
  type SimulatorLink,
} from '../sim-backend/index.js';
import type { Config } from './config-schema.js';
import type { SimulatorOptions } from './workers/simulator.js';
import { Thread } from './workers/thread.js';

export interface Backend {
  description: BenchDescription;
  /** What a thread needs to reach the mirror and the camera. */
  link: SimulatorLink;
  source: SwitchableSource;
  science: ScienceCamera;
  /** For experiments, never for procedures. Resolves with the first frame that shows the change. */
  changeConditions(changes: Partial<Omit<Conditions, 'source' | 'internalMagnitude'>>): Promise<number>;
  died: Promise<Error>;
  stop(): Promise<void>;
}

export function startBackend(config: Config): Backend {
  const link = createLink(describeSimulatedBench(config));
  const thread = new Thread<SimulatorClock, SimulatorOptions>('simulator', { settings: config, link });
  return {
    description: link.description,
    link,
    source: { select: (source, internalMagnitude = 0) => thread.call.stage({ source, internalMagnitude }) },
    science: simulatedScienceCamera(link),
    changeConditions: (changes) => thread.call.stage(changes),
    died: thread.died,
    stop: () => thread.stop(),
  };
}
