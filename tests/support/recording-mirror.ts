// A test's hold on recording-backend.js: its settings, its faults, and what its mirror has taken.
import { readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { type Bench, serveBench } from './bench.js';
import { emptyFolder } from './folders.js';

const ACROSS = 9;
const CELLS = ACROSS ** 2;

export interface Faults {
  hangs?: 'camera' | 'mirror';
  camera?: 'stops' | 'freezes' | 'throws' | 'nan' | 'spins' | 'overstays';
  /** These three are heeded on connecting. A mute mirror cannot tell its shape. */
  isOff?: boolean;
  isExclusive?: boolean;
  isMute?: boolean;
  busyEvery?: number;
  /** Beyond these the driver refuses a command. */
  mostTotal?: number;
  mostStep?: number;
  /** From one edge of the pupil to the other. */
  tilt?: number;
  /** Printed at every write. */
  says?: string;
}

export class RecordingMirror {
  readonly folder = emptyFolder();
  readonly settings = [
    'bench.clock=realtime',
    'hardware.backend=module',
    `hardware.module=${JSON.stringify(fileURLToPath(new URL('recording-backend.js', import.meta.url)))}`,
    `hardware.options={folder = ${JSON.stringify(this.folder)}}`,
    'hardware.delivers=reconstructed',
    'loop.controller=integrator',
    'training.enabled=false',
  ];

  constructor() {
    this.set({});
    writeFileSync(join(this.folder, 'commands'), new Float32Array(CELLS));
  }

  /** In place of the faults before. */
  set(faults: Faults): void {
    writeFileSync(join(this.folder, 'next.json'), JSON.stringify(faults));
    renameSync(join(this.folder, 'next.json'), join(this.folder, 'faults.json'));
  }

  /** The first is the shape that it started with. */
  get commands(): Float32Array[] {
    const bytes = new Uint8Array(readFileSync(join(this.folder, 'commands')));
    const count = Math.floor(bytes.length / 4 / CELLS);
    return Array.from({ length: count }, (_, index) => new Float32Array(bytes.buffer, 4 * CELLS * index, CELLS));
  }

  get shape(): Float32Array {
    return this.commands.at(-1)!;
  }

  /** Armed, calibrated, and correcting its tilt. */
  async serveClosed(set: string[] = [], data = emptyFolder()): Promise<Bench> {
    const bench = await serveBench([...this.settings, ...set], data);
    await closeOn(bench.client);
    await bench.after(100);
    return bench;
  }
}

export async function closeOn(client: Bench['client']): Promise<void> {
  await client.call('mirror.arm');
  await client.call('source.confirm', { name: 'internal' });
  await client.call('calibration.run');
  await client.call('loop.close');
}
