// Reaches the mirror and the camera of any backend, from whichever thread is to hold them.
import { pathToFileURL } from 'node:url';
import {
  type BackendModule,
  type Bench,
  type BenchDescription,
  Conventions,
  type HardwareSettings,
  StreamCamera,
  StreamMirror,
} from '../hal/index.js';
import { connectToSimulator, type SimulatorLink } from '../sim-backend/index.js';

/** Plain data, so that it can cross threads. */
export type BenchLink = SimulatorLink | { description: BenchDescription; hardware: HardwareSettings };

export async function connect(link: BenchLink, firstFrame = 0): Promise<Bench> {
  if (!('hardware' in link)) return connectToSimulator(link);
  const { description, hardware } = link;
  if (hardware.backend === 'module') {
    const backend = (await import(pathToFileURL(hardware.module).href)) as Partial<BackendModule>;
    if (!backend.connect) throw new Error(`${hardware.module} exports no function connect`);
    const { mirror, camera } = await backend.connect(description, hardware.options);
    return { description, mirror, camera };
  }
  const conventions = new Conventions(hardware, description);
  return {
    description,
    mirror: new StreamMirror(conventions, description),
    camera: new StreamCamera(conventions, firstFrame),
  };
}
