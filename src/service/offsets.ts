// What an operator adds by hand: a flat, an offset or turbulence on the mirror, and an offset on the sensor.
import { mixRows, norm, timesRows } from '../compute/index.js';
import { InputError, Refusal } from '../errors.js';
import { onGrid, requireWithinLimits } from '../hal/index.js';
import { coefficientsOf, commandOf, weatherSettings } from '../optics/index.js';
import { type ArrayParam, fromWireArray, type Params, shapeOf, type Status } from '../protocol/index.js';
import { calibrationInUse, requireArmed, requireUntripped, type Uses } from './context.js';

const STRETCH_FRAMES = 250;

type Form = 'command' | 'modesNm' | 'signal';
type Shape = Partial<Record<Form, ArrayParam>>;

const isZero = (values: Float32Array): boolean => values.every((value) => value === 0);

export class Offsets {
  /** An opening or a trip takes both off the mirror, and aborts their signals. */
  private offset: { shape: Float32Array; until: AbortSignal } | undefined;
  private turbulence: { stop: AbortController; until: AbortSignal } | undefined;
  private skies = 0;

  constructor(
    private readonly context: Uses<
      'config' | 'bench' | 'calibration' | 'dithering' | 'workers',
      'loop' | 'operations' | 'events' | 'session'
    >,
  ) {}

  get present(): Status['additions'] {
    const isPresent = {
      offset: this.offset?.until.aborted === false && !isZero(this.offset.shape),
      turbulence: this.turbulence?.until.aborted === false,
      'sensor offset': this.context.system.dithering.offset !== undefined,
    };
    return (Object.keys(isPresent) as Status['additions']).filter((name) => isPresent[name]);
  }

  /** A procedure would take them for part of the bench. */
  requireNone(): void {
    const remedies = {
      offset: 'mirror.shape channel=offset',
      turbulence: 'turbulence.stop',
      'sensor offset': 'sensor.offset',
    };
    const [name] = this.present;
    if (name) throw new Refusal(`the ${name} would spoil the measurement; call ${remedies[name]} first`);
  }

  shapeMirror({ channel, ...given }: Params<'mirror.shape'>): Promise<number> {
    const { system, loop, operations, session } = this.context;
    return operations.change(async (signal) => {
      // A flat that the driver refuses can only be mended before arming.
      (channel === 'flat' ? requireUntripped : requireArmed)(loop);
      const shape = this.onMirror(given);
      const offset = this.present.includes('offset') ? this.offset!.shape : new Float32Array(shape.length);
      requireWithinLimits(mixRows([shape, channel === 'flat' ? offset : loop.flat], [1, 1]), system.bench.mirror);
      if (channel === 'flat') {
        const first = await loop.adjust({ flat: requireWithinLimits(shape, system.bench.mirror) });
        session.keepFlat();
        await session.save();
        return first;
      }
      const frame = await loop.moveOffset(shape, signal);
      this.offset = { shape, until: signal };
      return frame;
    });
  }

  offsetSensor(given: Params<'sensor.offset'>): Promise<number> {
    const { system, loop, operations } = this.context;
    return operations.change(async () => {
      const { basis } = calibrationInUse(system);
      const coefficients = coefficientsOf(basis, this.onMirror(given));
      const [rmsNm, { sensorOffsetNm }] = [norm(coefficients) * system.bench.mirror.unitNm, system.config.guard];
      if (rmsNm > 1.001 * sensorOffsetNm) {
        throw new InputError(
          `an offset of ${rmsNm.toFixed(0)} nm rms is beyond guard.sensorOffsetNm (${sensorOffsetNm}), where the sensor is linear; make it the flat, and calibrate about that`,
        );
      }
      const observation = commandOf(basis, coefficients);
      requireWithinLimits(mixRows([observation, loop.flat], [1, 1]), system.bench.mirror);
      return system.dithering.hold(coefficients);
    });
  }

  startTurbulence(conditions: Params<'turbulence.start'>): Promise<void> {
    const { system, loop, operations, events } = this.context;
    return operations.change(async (untilOpened) => {
      requireArmed(loop);
      calibrationInUse(system);
      await this.fadeTurbulence();
      const weather = weatherSettings.parse(conditions);
      // Not the bootstrap's seed, so that a policy is not tried on what it was trained on.
      const numerics = system.workers.startNumerics(STRETCH_FRAMES, system.config.seed + ++this.skies);
      const stop = new AbortController();
      const until = AbortSignal.any([stop.signal, untilOpened]);
      const playStretch = async (): Promise<void> =>
        loop.playTurbulence(await numerics.call.moreTurbulence(weather), until);
      const first = playStretch();
      const keepPlaying = async (): Promise<void> => {
        for (await first; ;) await playStretch();
      };
      void keepPlaying().catch(async (error: Error) => {
        void numerics.stop();
        if (until.aborted) return;
        events.alarm(`the turbulence on the mirror has ended: ${error.message}`);
        await this.fadeTurbulence().catch(() => undefined);
      });
      this.turbulence = { stop, until };
      await first;
    });
  }

  stopTurbulence(): Promise<void> {
    return this.context.operations.inTurn(() => this.fadeTurbulence());
  }

  private async fadeTurbulence(): Promise<void> {
    if (!this.present.includes('turbulence')) return;
    this.turbulence!.stop.abort();
    await this.context.loop.stopTurbulence();
  }

  private onMirror(shape: Shape): Float32Array {
    const { system, loop } = this.context;
    const { mirror } = system.bench;
    const [given, ...others] = Object.entries(shape).filter(([, array]) => array) as [Form, ArrayParam][];
    if (!given) return new Float32Array(loop.flat.length);
    if (others.length > 0) throw new InputError(`give ${given[0]} or ${others[0][0]}, not both`);
    const [form, values] = [given[0], fromWireArray(given[1])];
    if (!values.every(Number.isFinite)) throw new InputError(`${form} holds values that are not finite`);
    if (form === 'command') return onGrid(values, mirror, shapeOf(given[1]));
    const { basis, bundle, sensor } = calibrationInUse(system);
    if (form === 'modesNm') {
      const [modes, coefficients] = [bundle.modes!, values.map((nm) => nm / mirror.unitNm)];
      if (values.length <= modes.count) return commandOf(modes, coefficients);
      throw new InputError(`modesNm has ${values.length} values, but there are ${modes.count} modes`);
    }
    if (values.length !== sensor?.reference.length) {
      throw new InputError(
        `signal has ${values.length} values, but the sensor has ${sensor?.reference.length ?? 'no'} pixels`,
      );
    }
    return commandOf(basis, timesRows(sensor.reconstructor, values));
  }
}
