// All that controllers and procedures may know of a bench, simulated or real.
import type { Geometry } from '../optics/index.js';
import type { BenchSettings } from './settings.js';

export interface MirrorDescription {
  geometry: Geometry;
  /** The cell of the grid of each actuator, in the mirror's own order. */
  actuators: number[];
  /** Wavefront path of one command unit. Commands, actions and observations are all in these units. */
  unitNm: number;
  strokeMin: number;
  strokeMax: number;
  /** Further limits, where the owner has stated them; see limits.ts. */
  maxNeighbourStep?: number;
  maxFrameStep?: number;
  maxTotalStroke?: number;
}

/** An upright image of the pupil within a frame. Pixel (0, 0) is centred on (0, 0). */
export interface PupilImage {
  y: number;
  x: number;
  diameter: number;
}

export interface CameraDescription {
  /** `reconstructed` frames are observations already: images on the actuator grid, signed to cancel the error. */
  delivers: 'pixels' | 'reconstructed';
  shape: [height: number, width: number];
  /** Empty where a frame has none, and until a calibration has found those that were not given. */
  pupils: PupilImage[];
  /** What is made of the pixels; see signal.ts. */
  signal: 'pixels' | 'slopes' | 'centroids';
  /** For `centroids`: the pixels across each lenslet. The lenslets tile the frame. */
  spotPixels?: number;
}

/** Plain data, so that it can cross threads. */
export interface BenchDescription extends Pick<
  BenchSettings,
  'clock' | 'frameRateHz' | 'delayFrames' | 'lampWavelengthNm' | 'skyBandNm'
> {
  mirror: MirrorDescription;
  camera: CameraDescription;
  /** Names a real bench together with the way that it is read and written. A calibration holds only for its own. */
  wiring?: string;
}

export interface DeformableMirror {
  /** Sends one value per grid cell, in answer to camera frame `frame`. Never waits. After an error it is offered smaller ones. */
  write(command: Float32Array, frame: number): void;
  /** Called on arming, before any write. Returns the shape that the mirror has, if it can tell. */
  acquire?(): Float32Array | undefined;
  /** Called on disarming, and when `acquire` has thrown or `write` keeps throwing. */
  release?(): void;
}

/** From `write`: the mirror is gone or is another program's now, so nothing more may be sent until it is armed again. */
export class LostMirror extends Error {
  // It is known by this, so that a backend need import nothing.
  override name = 'LostMirror';
}

export interface Frame {
  number: number;
  /** On the clock of `nowUs`. */
  publishedUs: number;
  pixels: Float32Array;
}

export interface WavefrontCamera {
  /**
   * Blocks until there is a frame not yet returned: the newest in real time, the next in lockstep.
   * The frame is valid until the next call. An error says what is wrong with the camera, and this is then called again.
   */
  next(timeoutMs: number): Frame | undefined;
  /** Whether the command for this frame can no longer reach the exposure that it was meant for. */
  isOverdue(frame: Frame): boolean;
  close?(): void;
}

/** The per-frame half of a bench. One thread at a time may hold it. */
export interface Devices {
  mirror: DeformableMirror;
  camera: WavefrontCamera;
}

export interface Bench extends Devices {
  description: BenchDescription;
}

/** What the module of a backend exports. */
export interface BackendModule {
  connect(description: BenchDescription, options: Record<string, unknown>): Devices | Promise<Devices>;
}

export type Source = 'dark' | 'internal' | 'sky';

export interface SwitchableSource {
  /** `magnitude` sets the internal source's brightness. Resolves with the first frame that shows the change. */
  select(source: Source, magnitude?: number): Promise<number>;
}

/** Square images over the peak of a perfect star, with the axis at pixel [side / 2][side / 2]. */
export interface LongExposure {
  side: number;
  samplesPerLambdaOverD: number;
  images: Record<string, Float32Array>;
}

export interface ScienceCamera {
  /** The mean of the images still held of camera frames `first` to `last`. */
  longExposure?(first: number, last: number): LongExposure;
  /** Long-exposure Strehl ratio over camera frames `first` to `last`, or undefined if none of them is held. */
  strehl(first: number, last: number): number | undefined;
}

/** Monotonic microseconds, the same on every thread. */
export function nowUs(): number {
  return Number(process.hrtime.bigint()) / 1000;
}
