// The newest array of each stream, for viewers.
import { valuesIn } from '../formats/index.js';
import { contrastProfile, nowUs } from '../hal/index.js';
import type { StreamName } from '../protocol/index.js';
import { shapeOf, vectorOf } from '../store/index.js';
import type { Needs } from '../system/index.js';
import type { Monitor } from './monitor.js';
import type { Shadow } from './shadow.js';

// An image costs the simulator as much as a frame, so they are few, and made only while someone looks.
const IMAGE_EVERY_FRAMES = 100;
const EXPOSURE_FRAMES = 1000;
const LOOKED_AT_MS = 5000;

export interface Snapshot {
  frame: number;
  shape: number[];
  values: Float32Array;
}

export class Streams {
  private imagingEnds: NodeJS.Timeout | undefined;
  private exposed: { turn: number; views?: Record<'psf' | 'contrast', Snapshot> } | undefined;

  constructor(
    private readonly system: Needs<'loop' | 'bench' | 'calibration' | 'science' | 'setSimulator'>,
    private readonly monitor: Monitor,
    private readonly shadow: Shadow,
  ) {}

  /** Of the last frame that the loop handled. */
  get ageMs(): number {
    const { records } = this.system.loop;
    return Math.round((nowUs() - records.scalar(records.count - 1, 'publishedUs')) / 1000);
  }

  newest(stream: StreamName): Snapshot | undefined {
    const { system } = this;
    const index = system.loop.records.count - 1;
    if (index < 0) return undefined;
    switch (stream) {
      case 'psf':
      case 'contrast':
        return this.science()?.[stream];
      case 'actuators':
        return {
          frame: system.loop.frame,
          shape: shapeOf('command', system),
          values: Float32Array.from(system.calibration?.bundle.driven ?? system.bench.mirror.geometry.actuatorMap),
        };
      case 'latency': {
        const values = Float32Array.from(this.monitor.lastSecond().latenciesUs).reverse();
        return { frame: system.loop.frame, shape: [values.length], values };
      }
      case 'shadow': {
        const { actions } = this.shadow;
        const entry = actions?.blank();
        return entry && actions?.read(actions.count - 1, entry)
          ? { frame: entry.frame, shape: shapeOf('action', system), values: entry.action }
          : undefined;
      }
      default: {
        const [shape, values] = [shapeOf(stream, system), system.loop.telemetry.copy(index, vectorOf(stream))];
        return (
          values && {
            frame: system.loop.records.scalar(index, 'frame'),
            shape,
            values: values.subarray(0, valuesIn(shape)),
          }
        );
      }
    }
  }

  /** Worked out once for each new image, however many look. */
  private science(): Record<'psf' | 'contrast', Snapshot> | undefined {
    const [{ frame }, { science }] = [this.system.loop, this.system];
    if (!science.longExposure) return undefined;
    this.keepImaging();
    const turn = Math.floor(frame / IMAGE_EVERY_FRAMES);
    if (this.exposed?.turn === turn) return this.exposed.views;
    const { side, samplesPerLambdaOverD, images } = science.longExposure(frame - EXPOSURE_FRAMES, frame);
    this.exposed = { turn };
    if (!images.psf) return undefined;
    const [direct, behind] = [images.psf, images.coronagraph].map((image) => contrastProfile(image, images.psf));
    const rows = Float32Array.from([...direct.map((_, ring) => ring / samplesPerLambdaOverD), ...direct, ...behind]);
    return (this.exposed.views = {
      psf: { frame, shape: [side, side], values: images.psf },
      contrast: { frame, shape: [3, direct.length], values: rows },
    });
  }

  private keepImaging(): void {
    const image = (imageEveryFrames: number): void =>
      void this.system.setSimulator({ imageEveryFrames }).catch(() => undefined);
    if (this.imagingEnds?.refresh()) return;
    image(IMAGE_EVERY_FRAMES);
    this.imagingEnds = setTimeout(() => {
      this.imagingEnds = undefined;
      image(0);
    }, LOOKED_AT_MS).unref();
  }
}
