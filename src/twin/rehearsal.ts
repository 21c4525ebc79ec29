// Closed-loop episodes on a twin's sky, on one thread. The twin is our own, so its residual is there to be read.
import type { Calibration } from '../calibration/index.js';
import { defineProgram, type Engine, type Executable, FrameEngine, mixRows, type Random } from '../compute/index.js';
import { buildNetwork, History, loadNetwork, type PolicyController } from '../controllers/index.js';
import type { BenchDescription } from '../hal/index.js';
import type { ConvolutionalPolicy, Sampling } from '../learning/index.js';
import { coverage, Modes, type Turbulence, type Weather } from '../optics/index.js';
import { GuardedMirror, sensingProgram } from '../rtc/index.js';
import {
  collectingAreaM2,
  createTurbulence,
  detect,
  type ExposureInput,
  LightPath,
  photonsPerS,
  type SimulatedBenchSettings,
  type SimulatorSettings,
  trueResidual,
  Vibrations,
} from '../sim-backend/index.js';
import type { Episode } from '../trainer/index.js';

// The wind blows this long between episodes, which is much quicker than drawing new screens.
const PAUSE_S = 0.2;

export interface EpisodePlan {
  frames: number;
  weather: Weather;
  magnitude: number;
  /** Of tip and of tilt. */
  vibrations: Omit<SimulatorSettings['vibrations'][number], 'noll'>[];
  /** What the telescope's annulus passes, on the twin's samples. */
  shadow: Float32Array;
  /** The rms on each actuator of the noise in each action. */
  noise: number;
  /** Without it the policy drives. */
  expert?: { gain: number; leak: number };
}

type Exposure = Executable<ExposureInput | 'shadow', 'pixels' | 'residual'>;

/** Four arms of random width and angle, since a telescope's own are not known by day. */
export function randomSpiders(pixels: number, random: Random): Float32Array {
  const [angle, width] = [random.uniform(0, Math.PI / 2), Math.max(0, random.uniform(-0.005, 0.025))];
  const [sin, cos] = [Math.sin(angle), Math.cos(angle)];
  return coverage(pixels, (y, x) => Math.min(Math.abs(y * cos + x * sin), Math.abs(x * cos - y * sin)) >= width / 2);
}

export interface RehearsalSetup {
  bench: BenchDescription;
  calibration: Calibration;
  twin: SimulatedBenchSettings;
  engine: Engine;
  random: Random;
}

export class Rehearsal {
  private reader: Executable<'pixels', 'planes' | 'observation'> | undefined;
  private controller: PolicyController | undefined;

  private constructor(
    private readonly setup: RehearsalSetup,
    private readonly turbulence: Turbulence,
    private readonly exposure: Exposure,
    private readonly projection: Executable<'white', 'noise'>,
    private readonly areaM2: number,
  ) {}

  static async create(setup: RehearsalSetup): Promise<Rehearsal> {
    const { bench, calibration, engine } = setup;
    const [{ basis }, { simulator }] = [calibration, setup.twin];
    const vibrations = [2, 3].map((noll) => ({ noll, frequencyHz: 1, widthHz: 0, rmsNm: 0 }));
    const twin = { ...setup.twin, simulator: { ...simulator, vibrations, sky: { ...simulator.sky, boilingShare: 1 } } };
    const turbulence = await createTurbulence(twin, engine);
    const light = new LightPath(twin, turbulence, true);
    const residualIn = await trueResidual(light, basis, bench.mirror.unitNm, engine);
    const shadow = [simulator.pupilPixels, simulator.pupilPixels];
    const exposure = defineProgram({ ...light.shapes, shadow }, (inputs) => {
      const pathNm = light.common(inputs);
      return { pixels: light.sensorFrame(pathNm, inputs.shadow), residual: residualIn(pathNm) };
    });
    const projection = defineProgram({ white: light.shapes.command }, ({ white }) => ({
      noise: new Modes(basis).project(white),
    }));
    const programs = [await engine.compile(exposure), await engine.compile(projection)] as const;
    return new Rehearsal(setup, turbulence, ...programs, collectingAreaM2(twin, light.pupil));
  }

  /** Before there is a policy, only how its reconstructor will sample the frames. */
  async use(sampling: Sampling, policy?: ConvolutionalPolicy): Promise<void> {
    const { bench, calibration, engine } = this.setup;
    await this.dropPolicy();
    this.reader = await engine.compile(sensingProgram(calibration, bench.camera, sampling, policy?.reconstructor));
    if (!policy) return;
    const frames = new FrameEngine({ ...engine.settings, precision: 'float32' });
    this.controller = await loadNetwork(buildNetwork(policy, calibration.basis, frames.settings), frames);
  }

  /** From a flat mirror. */
  async play(plan: EpisodePlan): Promise<Episode & { pixels: Float32Array[] }> {
    const { bench, calibration, twin, random } = this.setup;
    const { turbulence, controller } = this;
    const { sensor, extraDelayFrames } = twin.simulator;
    const [seconds, cells] = [1 / bench.frameRateHz, calibration.bundle.flat.length];
    const photons = photonsPerS(sensor, plan.magnitude, this.areaM2) * seconds;
    const shaking = { vibrations: plan.vibrations.map((line) => ({ ...line, noll: 0 })), vibrationFile: '' };
    const [vibrations, history] = [new Vibrations(random), new History(cells)];
    const delay = bench.delayFrames + extraDelayFrames;
    const sent = Array.from({ length: Math.floor(delay) + 1 }, () => new Float32Array(cells));
    const mirror = new GuardedMirror({ write: (command) => void sent.push(command.slice()) }, bench.mirror);
    mirror.driven = calibration.bundle.driven;

    const rows: Record<keyof Episode | 'pixels', Float32Array[]> = {
      pixels: [],
      planes: [],
      observation: [],
      action: [],
      residual: [],
    };
    await turbulence.advance(PAUSE_S, plan.weather);
    for (let frame = 0; frame < plan.frames; frame++) {
      await turbulence.advance(seconds, plan.weather);
      const command = mixRows([sent.shift()!, sent[0]], [delay % 1, 1 - (delay % 1)]);
      const telescope = Float32Array.of(1, ...vibrations.advance(seconds, shaking));
      const { pixels, residual } = await this.exposure.run({
        ...turbulence.arrays,
        telescope,
        command,
        shadow: plan.shadow,
      });
      detect(pixels, photons, seconds, sensor, random);
      rows.pixels.push(mixRows([pixels, calibration.sensor!.dark], [1, 1]));
      const { planes, observation } = await this.reader!.run({ pixels: rows.pixels[frame] });

      if (!plan.expert) await controller!.prepareNext(history);
      // Eq. 7 and 9: what the newest command lacks of the turbulence in this frame.
      const wanted = plan.expert
        ? mixRows(
            [residual, command, mirror.command],
            [1, 1, -1].map((sign) => sign * plan.expert!.gain),
          )
        : await controller!.act({ observation });
      const { noise } = await this.projection.run({ white: random.normals(cells, plan.noise) });
      mirror.apply(mixRows([wanted, noise], [1, 1]), (plan.expert ?? controller!).leak, frame);
      history.push(observation, mirror.action);
      rows.planes.push(planes);
      rows.observation.push(observation);
      rows.action.push(mirror.action.slice());
      rows.residual.push(residual);
    }
    return rows;
  }

  async release(): Promise<void> {
    await Promise.all([this.dropPolicy(), this.exposure.release(), this.projection.release()]);
  }

  private async dropPolicy(): Promise<void> {
    for (const program of [this.reader, ...(this.controller?.executables ?? [])]) await program?.release();
    this.reader = this.controller = undefined;
  }
}
