// Fits the simulator's pyramid bench to frames of the lamp under known shapes, by Adam through its optics.
import {
  type MeasuredRegistration,
  MOST_UNEXPLAINED,
  type OpticalModel,
  turbulentShape,
  whiteShape,
} from '../calibration/index.js';
import {
  clamp,
  dot,
  type Engine,
  type Executable,
  joinRows,
  mapValues,
  Matrix,
  meanRow,
  median,
  mixRows,
  Random,
  rowsOf,
} from '../compute/index.js';
import type { BenchDescription, PupilImage } from '../hal/index.js';
import { adam, trainable, type Trainable } from '../learning/index.js';
import { separationOf, simulatedBenchProblem, simulatorSettings } from '../sim-backend/index.js';
import {
  fitPrograms,
  FRAMES_PER_STEP,
  influenceBasis,
  STATIC_MODES,
  type Unknown,
  type Unknowns,
} from './fit-program.js';
import { nominalTwin, twinOf } from './twin.js';

const SHAPES = 240;
// Every so many shapes one is kept out of the fit, to judge it by.
const JUDGING_EVERY = 6;
const LINEAR_SHAPES = 16;
// A bench that is nearly as described needs only refining.
const STEPS = { fromAfar: 900, fromNear: 240 };
// From afar, so many of them show which layout is the right one, and whether the fit can come right at all.
const TRIAL_STEPS = 150;
const HOPELESS_UNEXPLAINED = 0.6;
// In diameters. Beyond the first, the images hardly share any light.
const WINDOWED_SEPARATION = 2;
const MOST_SEPARATION = 8;
const ASSUMED_WAVELENGTH_NM = 850;
const RMS_NM = { turbulent: [20, 400], white: [15, 120] };

/** Adam's first step in each, and the share of the steps after which it is freed. */
const SCHEDULE: Record<Unknown, { step: number; from: number }> = {
  pupils: { step: 0.02, from: 0 },
  staticNm: { step: 1, from: 0 },
  obstruction: { step: 0.003, from: 0 },
  turn: { step: 0.001, from: 0.03 },
  scale: { step: 0.001, from: 0.03 },
  shift: { step: 0.005, from: 0.03 },
  influence: { step: 0.006, from: 0.06 },
  gains: { step: 0.008, from: 0.2 },
  quadratic: { step: 0.002, from: 0.4 },
};

/** In command units, smallest first, since only those can be fitted before the rest is roughly known. */
export function fittingShapes(driven: Uint8Array, unitNm: number, random: Random): Float32Array[] {
  return Array.from({ length: SHAPES }, (_, index) => {
    const [draw, [least, most]] = index % 2 ? [whiteShape, RMS_NM.white] : [turbulentShape, RMS_NM.turbulent];
    return draw(driven, (least * (most / least) ** (index / SHAPES)) / unitNm, random);
  });
}

export interface Measurements {
  /** `frames` are less the dark, and each saw one of `shapes` on top of the flat. */
  shapes: Float32Array[];
  frames: Float32Array[];
  registration: MeasuredRegistration;
  countsPerElectron: number;
}

export interface Fit {
  /** The share of the variance of frames that were not fitted to, which the model leaves. Noise is part of it. */
  unexplained: number;
  /** Only from a good fit. */
  model?: OpticalModel;
  registration?: MeasuredRegistration;
}

function byRowThenColumn(pupils: PupilImage[]): PupilImage[] {
  const byRow = pupils.toSorted((a, b) => a.y - b.y);
  return [byRow.slice(0, 2), byRow.slice(2)].flatMap((row) => row.sort((a, b) => a.x - b.x));
}

function maskAround(pupils: PupilImage[], [height, width]: number[]): Float32Array {
  return Float32Array.from({ length: height * width }, (_, pixel) => {
    const [row, column] = [Math.floor(pixel / width), pixel % width];
    return Number(pupils.some(({ y, x, diameter }) => Math.hypot(row - y, column - x) < 0.85 * diameter));
  });
}

const minus = (a: Float32Array, b: Float32Array): Float32Array => mixRows([a, b], [1, -1]);

function aboutTheirMean(frames: Float32Array[]): Float32Array {
  const middle = meanRow(frames);
  return joinRows(frames.map((frame) => minus(frame, middle)));
}

interface Sample {
  heightsNm: Float32Array;
  frame: Float32Array;
}

type Gradient = Executable<Unknown | 'heightsNm' | 'frames', Unknown>;

class Fitting {
  private gradient: Gradient | undefined;
  private readonly random = new Random(0, 'fit');
  private optimisers: Record<Unknown, Trainable> | undefined;
  private steps = 0;

  constructor(
    public unknowns: Unknowns,
    private readonly render: Executable<Unknown | 'heightsNm', 'frames'>,
    private readonly compileGradient: () => Promise<Gradient>,
  ) {}

  async unexplained(samples: Sample[], unknowns = this.unknowns): Promise<number> {
    const measured = samples.map(({ frame }) => frame);
    const [left, whole] = [
      minus(joinRows(await this.rendered(samples, unknowns)), joinRows(measured)),
      aboutTheirMean(measured),
    ];
    return dot(left, left) / dot(whole, whole);
  }

  /**
   * The gain and its sign from the sensor's linear range, and whichever of these obstructions the lamp seems to have.
   * Gives what that leaves unexplained.
   */
  async guess(small: Sample[], large: Sample[], obstructions: number[]): Promise<number> {
    const [seen, expected] = [small.map(({ frame }) => frame), await this.rendered(small, this.unknowns)].map(
      aboutTheirMean,
    );
    // By their sizes, because a static aberration turns the response more than it shrinks it.
    const gain = Math.sign(dot(seen, expected)) * Math.sqrt(dot(seen, seen) / dot(expected, expected));
    const influence = mixRows([this.unknowns.influence], [gain]);
    let least = Infinity;
    for (const obstruction of obstructions) {
      const unknowns = { ...this.unknowns, influence, obstruction: Float32Array.of(obstruction) };
      const left = await this.unexplained(large, unknowns);
      if (left < least) [least, this.unknowns] = [left, unknowns];
    }
    return least;
  }

  async descend(samples: Sample[], allSteps: number, untilStep = allSteps): Promise<void> {
    const optimisers = (this.optimisers ??= mapValues(this.unknowns, trainable));
    const gradient = (this.gradient ??= await this.compileGradient());
    // Fewer steps are longer, or a dead actuator's gain could not come down.
    const stride = Math.sqrt(STEPS.fromAfar / allSteps);
    for (; this.steps < untilStep; this.steps++) {
      const done = this.steps / allSteps;
      const reach = Math.min(1, 0.25 + 2 * done) * samples.length;
      const batch = Array.from({ length: FRAMES_PER_STEP }, () => samples[this.random.below(reach)]);
      const gradients = await gradient.run({
        ...this.unknowns,
        heightsNm: joinRows(batch.map(({ heightsNm }) => heightsNm)),
        frames: joinRows(batch.map(({ frame }) => frame)),
      });
      this.unknowns = mapValues(optimisers, (optimiser, name) => {
        const rate = (stride * SCHEDULE[name].step * (1.01 + Math.cos(Math.PI * done))) / 2;
        if (done >= SCHEDULE[name].from) Object.assign(optimiser, adam(optimiser, gradients[name], 1, rate));
        return optimiser.weights;
      });
    }
  }

  async release(): Promise<void> {
    await Promise.all([this.render.release(), this.gradient?.release()]);
  }

  private async rendered(samples: Sample[], unknowns: Unknowns): Promise<Float32Array[]> {
    const frames: Float32Array[] = [];
    for (let first = 0; first < samples.length; first += FRAMES_PER_STEP) {
      const heightsNm = joinRows(samples.slice(first, first + FRAMES_PER_STEP).map((sample) => sample.heightsNm));
      frames.push(...rowsOf((await this.render.run({ ...unknowns, heightsNm })).frames, samples[0].frame.length));
    }
    return frames;
  }
}

function modelOf(unknowns: Unknowns, bench: BenchDescription): Omit<OpticalModel, 'separation' | 'countsPerElectron'> {
  const { couplings, mixes } = influenceBasis(bench.mirror.geometry.coupling);
  const weights = mixes.mmul(Matrix.columnVector([...unknowns.influence])).to1DArray();
  const usual = median(bench.mirror.actuators.map((cell) => unknowns.gains[cell]));
  const peak = weights.reduce((sum, weight) => sum + weight);
  // Only phases were seen. Without a wavelength, it is the one at which the mirror's unit is right.
  const stretch = bench.lampWavelengthNm ? 1 : clamp(1 / Math.abs(peak * usual), 0.4, 10);
  return {
    pupils: rowsOf(unknowns.pupils, 3).map(([y, x, diameter]) => ({ y, x, diameter })),
    lampWavelengthNm: stretch * (bench.lampWavelengthNm ?? ASSUMED_WAVELENGTH_NM),
    lampObstruction: clamp(unknowns.obstruction[0], 0, 0.6),
    gain: stretch * peak * usual,
    gains: Array.from(unknowns.gains, (gain) => Math.max(0.1, gain / usual)),
    influence: couplings.map((coupling, term) => ({ coupling, weight: weights[term] / peak })),
    quadraticPerUm: unknowns.quadratic[0],
    staticNm: Array.from(unknowns.staticNm, (nm) => stretch * nm),
  };
}

/** The images as far apart as the frame has them, and then as windows that were cut from a wider frame. */
function layoutsOf(bench: BenchDescription): Pick<OpticalModel, 'pupils' | 'separation'>[] {
  if (bench.camera.pupils.length !== 4) return [];
  const pupils = byRowThenColumn(bench.camera.pupils);
  const seen = separationOf(pupils);
  return (
    seen < 1 || seen > MOST_SEPARATION ? [] : seen < WINDOWED_SEPARATION - 0.2 ? [seen, WINDOWED_SEPARATION] : [seen]
  )
    .map((separation) => ({ pupils, separation }))
    .filter((layout) => !simulatedBenchProblem(nominalTwin(bench, layout)));
}

/** Whether this camera could be the simulator's pyramid. */
export const canBeFitted = (bench: BenchDescription): boolean => layoutsOf(bench).length > 0;

export async function fitOptics(bench: BenchDescription, measured: Measurements, engine: Engine): Promise<Fit> {
  const { geometry, unitNm } = bench.mirror;
  const { isFlipped, turnDeg, scale, shiftPitches } = measured.registration;
  const pupils = byRowThenColumn(bench.camera.pupils);
  const mask = maskAround(pupils, bench.camera.shape);
  const samples = measured.frames.map((frame, index): Sample => {
    const level = dot(frame, mask) / dot(mask, mask);
    const normalised = frame.map((value, pixel) => Math.max(0, (mask[pixel] * value) / level));
    return { frame: normalised, heightsNm: mixRows([measured.shapes[index]], [unitNm]) };
  });
  const [judging, fitted] = [true, false].map((isKeptOut) =>
    samples.filter((_, index) => (Math.floor(index / 2) % JUDGING_EVERY === JUDGING_EVERY - 1) === isKeptOut),
  );

  const start: Unknowns = {
    pupils: Float32Array.from(pupils.flatMap(({ y, x, diameter }) => [y, x, diameter])),
    obstruction: Float32Array.of(geometry.obstruction),
    turn: Float32Array.of((turnDeg * Math.PI) / 180),
    scale: Float32Array.of(scale),
    shift: Float32Array.from(shiftPitches),
    influence: influenceBasis(geometry.coupling).described,
    gains: new Float32Array(geometry.actuatorMap.length).fill(1),
    quadratic: new Float32Array(1),
    staticNm: new Float32Array(STATIC_MODES),
  };
  const wavelengthNm = bench.lampWavelengthNm ?? ASSUMED_WAVELENGTH_NM;
  const obstructions = [0, 0.1, 0.2, 0.3, 0.4, 0.5, geometry.obstruction];
  const tried: { fitting: Fitting; separation: number; left: number }[] = [];
  try {
    for (const layout of layoutsOf(bench)) {
      const programs = fitPrograms({ twin: nominalTwin(bench, layout), isFlipped, wavelengthNm, mask }, start);
      const fitting = new Fitting(start, await engine.compile(programs.render), () =>
        engine.compile(programs.gradient),
      );
      const left = await fitting.guess(
        fitted.slice(0, LINEAR_SHAPES),
        fitted.slice(-2 * FRAMES_PER_STEP),
        obstructions,
      );
      tried.push({ fitting, separation: layout.separation, left });
    }
    const isNear = tried.some(({ left }) => left < MOST_UNEXPLAINED);
    for (const trial of isNear ? [] : tried) {
      await trial.fitting.descend(fitted, STEPS.fromAfar, TRIAL_STEPS);
      trial.left = (await trial.fitting.unexplained(fitted.slice(0, 64))) || 1;
    }
    const { fitting, separation, left } = tried.reduce((best, each) => (each.left < best.left ? each : best));
    if (left < HOPELESS_UNEXPLAINED) await fitting.descend(fitted, isNear ? STEPS.fromNear : STEPS.fromAfar);
    const [{ unknowns }, unexplained] = [fitting, await fitting.unexplained(judging)];
    if (!(unexplained <= MOST_UNEXPLAINED)) return { unexplained: Math.min(1, unexplained) || 1 };
    const registration: MeasuredRegistration = {
      ...measured.registration,
      turnDeg: (Math.atan2(Math.sin(unknowns.turn[0]), Math.cos(unknowns.turn[0])) * 180) / Math.PI,
      scale: unknowns.scale[0],
      shiftPitches: [unknowns.shift[0], unknowns.shift[1]],
    };
    const model = { ...modelOf(unknowns, bench), separation, countsPerElectron: measured.countsPerElectron };
    // One that the simulator would refuse has gone astray, however well it matches.
    const twin = twinOf(bench, { model, registration, driven: geometry.actuatorMap });
    const isSound = simulatorSettings.safeParse(twin.simulator).success && !simulatedBenchProblem(twin);
    return isSound ? { unexplained, registration, model } : { unexplained: 1 };
  } finally {
    await Promise.all(tried.map(({ fitting }) => fitting.release()));
  }
}
