// Starts the bench that the configuration names, and exposes what is not on the frame path.
import { type Config, describeBench, isSimulated } from '../config/index.js';
import { Refusal } from '../errors.js';
import { Conventions, type ScienceCamera, StreamScience, streamSource, type SwitchableSource } from '../hal/index.js';
import {
  type Conditions,
  createLink,
  describeSimulatedBench,
  setDriverFault,
  simulatedScienceCamera,
  type SimulatorClock,
} from '../sim-backend/index.js';
import { Thread } from '../threads/index.js';
import type { BenchLink } from './connect.js';
import { withFreeCores } from './cores.js';
import type { SimulatorOptions } from './entries/simulator.js';

export interface Backend {
  link: BenchLink;
  /** Absent where the operator switches the light by hand. */
  source?: SwitchableSource;
  science: ScienceCamera;
  /** Resolves with the first frame that shows the change. */
  changeConditions(changes: Partial<Omit<Conditions, 'source' | 'internalMagnitude'>>): Promise<number>;
  died: Promise<Error>;
  stop(): Promise<void>;
}

export function startSimulator(config: Config, served?: SimulatorOptions['served']): Backend {
  const link = createLink(describeSimulatedBench(config));
  const { simulator } = config;
  setDriverFault(link, simulator.fault);
  const engine = withFreeCores(simulator.engine, simulator.pupilPixels ** 2, config);
  const settings = { ...config, simulator: { ...simulator, engine } };
  const thread = new Thread<SimulatorClock, SimulatorOptions>('simulator', { settings, link, served });
  return {
    link,
    source: { select: (source, internalMagnitude = 0) => thread.call.stage({ source, internalMagnitude }) },
    science: simulatedScienceCamera(link),
    changeConditions(changes) {
      if (changes.fault) setDriverFault(link, changes.fault);
      return thread.call.stage(changes);
    },
    died: thread.died,
    stop: () => thread.stop(),
  };
}

/** `frameNow` gives the last frame that the loop handled. */
export function startBackend(config: Config, frameNow: () => number): Backend {
  if (isSimulated(config)) return startSimulator(config);
  const [description, { hardware }] = [describeBench(config), config];
  const conventions = new Conventions(hardware, description);
  const hasStreams = hardware.backend === 'streams';
  const science = hasStreams && hardware.strehlStream ? new StreamScience(conventions, frameNow) : undefined;
  return {
    link: { description, hardware },
    source: hasStreams && hardware.sourceStream ? streamSource(conventions, frameNow) : undefined,
    science: { strehl: (first, last) => science?.strehl(first, last) },
    changeConditions: () => Promise.reject(new Refusal('this bench is not the simulator')),
    died: new Promise(() => undefined),
    stop: async () => science?.close(),
  };
}
