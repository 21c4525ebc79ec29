// What the server reports: its status, its events, and the entries of its store.
import { z } from 'zod';

export const id = z.string().regex(/^[0-9a-f]{12}$/, 'must be an id of 12 hexadecimal digits');
export const label = z.string().max(200);
/** The server has the registry, and its status lists them. */
export const controller = z.string().max(12);
export const source = z.enum(['dark', 'internal', 'sky']);
export const recordedStream = z.enum([
  'sensor',
  'observation',
  'coefficients',
  'action',
  'correction',
  'command',
  'setpoint',
]);
export const stream = z.enum([...recordedStream.options, 'shadow', 'actuators', 'psf', 'contrast', 'latency']);
export const calibrationStep = z.enum([
  'dark',
  'pupils',
  'reference',
  'delay',
  'registration',
  'optics',
  'actuators',
  'basis',
  'matrix',
  'reconstructor',
  'sky',
]);

const loop = z.enum(['open', 'closed', 'tripped']);
const pair = z.tuple([z.number(), z.number()]);
const nm = z.number().nullable();

export const shadow = z.object({
  policy: id,
  frames: z.int().describe('Frames that it has been judged on.'),
  differenceNm: nm.describe('Rms between its commands and the applied ones.'),
  appliedResidualNm: nm.describe('What the applied commands left, as its reconstructor reads it.'),
  ownResidualNm: nm.describe('What its own would have left in the same frames.'),
});

const update = z.object({ dynamicsLoss: z.number(), policyLoss: z.number(), seconds: z.number() });

export const alarm = z.object({ time: z.string(), message: z.string() });

export const status = z.object({
  loop,
  reason: z.string().nullable().describe('Why the loop tripped.'),
  armed: z.boolean().describe('Whether the mirror may be moved.'),
  benchProblem: z.string().nullable().describe('What is wrong with the camera, or why the mirror was let go.'),
  controller,
  controllers: z.array(controller).describe('All that can be selected.'),
  source: source.nullable().describe('Null until it has been switched or confirmed.'),
  awaitedSource: source.nullable().describe('What an operation waits for the operator to switch to by hand.'),
  policy: id.nullable().describe('The live policy.'),
  pinned: z.boolean().describe('Whether the trainer is kept from replacing it.'),
  calibration: id.nullable().describe('The calibration in use.'),
  operation: z
    .object({ name: z.string(), fraction: z.number() })
    .nullable()
    .describe('The long operation that is running.'),
  operator: z.string().nullable().describe('The client in control.'),
  frame: z.int().describe('The last frame that the loop handled.'),
  framesMissed: z.int().describe('Frames skipped or answered late since the start.'),
  framesPerS: z.number().describe('Frames handled in the last second.'),
  realTimeFactor: z.number().describe('Frames delivered in the last second, over the frame rate.'),
  strehl: z.number().nullable().describe('Long exposure over the last 500 frames.'),
  residualNm: nm.describe('Mean rms of the observation over the last second.'),
  opticalGain: z
    .number()
    .nullable()
    .describe('What the loop reads of a small change, as a mean over the modes, while it dithers.'),
  flexurePitches: pair
    .nullable()
    .describe('How far the live reconstructor has followed the mirror on the sky, as [y, x].'),
  latencyUs: z
    .object({ p50: z.number(), p99: z.number(), max: z.number() })
    .nullable()
    .describe('From frame published to command published, over the last second.'),
  scheduling: z.enum(['realtime', 'normal']).describe("The priority that the loop's thread was granted."),
  training: z
    .object({
      running: z.boolean(),
      waitsFor: z.string().nullable(),
      swaps: z.int(),
      refusals: z.int(),
      rollbacks: z.int(),
      lastUpdate: update.nullable(),
      bufferShare: z.number(),
    })
    .describe('Whether the trainer runs or what it waits for, and what became of its policies.'),
  reacquisitions: z.int().describe('Times that lock was lost and sought again from a flat mirror.'),
  additions: z
    .array(z.enum(['offset', 'turbulence', 'sensor offset']))
    .describe('What an operator has added to the mirror or the sensor.'),
  shadow: shadow.nullable().describe('The policy in shadow mode, and how it does.'),
  recording: z.object({ id, frames: z.int(), lost: z.int() }).nullable().describe('The recording under way.'),
  alarm: alarm.nullable().describe('The latest alarm.'),
});

const time = z.string();

export const event = z.discriminatedUnion('kind', [
  z
    .object({ kind: z.literal('state'), time, loop, reason: z.string().nullable() })
    .describe('The loop opened, closed or tripped.'),
  z
    .object({ kind: z.literal('progress'), time, name: z.string(), fraction: z.number() })
    .describe('A long operation moved on.'),
  z
    .object({ kind: z.literal('prompt'), time, source })
    .describe('It waits for the operator to switch the light, and call `source.confirm`.'),
  z.object({ kind: z.literal('idle'), time }).describe('It ended, in whatever way.'),
  z.object({ kind: z.literal('alarm'), time, message: z.string() }).describe('Something needs an operator to look.'),
  z
    .object({ kind: z.literal('policy'), time, id, rolledBack: z.string().nullable() })
    .describe('A policy went live, or came back for the reason given.'),
  z.object({ kind: z.literal('update'), time, ...update.shape }).describe('The trainer finished an update.'),
  z.object({ kind: z.literal('control'), time, operator: z.string().nullable() }).describe('Control changed hands.'),
  z
    .object({ kind: z.literal('change'), time, client: z.string(), method: z.string(), params: z.unknown() })
    .describe('A client changed something.'),
]);

const entry = z.object({ id, created: z.iso.datetime(), label });

const madeWith = z
  .record(z.string(), z.unknown())
  .nullable()
  .default(null)
  .describe('The version of the method, and the settings that shaped it.');

const grade = z.object({
  turbulenceNm: z.number(),
  residualNm: z.number(),
  integratorNm: z.number(),
  trailsIntegrator: z.boolean(),
  problem: z.string().nullable(),
});

const bootstrapReport = grade.extend({ playedShare: z.number(), lampOnlyBecause: z.string().nullable() });

const registration = z.object({
  isFlipped: z.boolean(),
  turnDeg: z.number(),
  scale: z.number(),
  shiftPitches: pair,
});

const optics = z.object({
  lampWavelengthNm: z.number(),
  lampObstruction: z.number(),
  gain: z.number(),
  gainScatter: z.number(),
  coupling: z.number(),
  quadraticPerUm: z.number(),
  staticNm: z.number(),
  countsPerElectron: z.number(),
});

export const policyEntry = entry.extend({
  origin: z.enum(['bootstrap', 'trainer', 'import']),
  parent: id.nullable().describe('The nearest stored policy that it was trained from.'),
  agent: id.nullable().describe('Names the dynamics models and warm-up buffer that can train it further.'),
  calibration: id.nullable(),
  history: z.int(),
  filters: z.int().nullable().describe('Null for an ONNX model.'),
  reconstructor: z.enum(['linear', 'learned']),
  frameUs: z.number().nullable().default(null).describe('Of one from outside: what a frame took when it was checked.'),
  scores: z
    .object({ frames: z.int(), residualNm: z.number(), strehl: z.number().nullable() })
    .nullable()
    .describe('Means over the frames for which it drove the mirror, in whatever seeing.'),
  bootstrap: bootstrapReport
    .nullable()
    .default(null)
    .describe(
      "Of a bootstrap's own policy: its grade on the lamp beside the integrator, the share of the turbulence that the stroke held, and why it had no twin.",
    ),
  madeWith,
});

export const calibrationEntry = entry.extend({
  parent: id.nullable().describe('The calibration that its other parts come from.'),
  made: z.array(z.string()).describe('The steps that were run, or the part that was imported.'),
  lacks: z.array(calibrationStep).describe('Steps to run before it can be applied.'),
  basis: z.string().nullable(),
  modes: z.int().nullable().describe('Modes that are corrected.'),
  conditionNumber: z.number().nullable(),
  delayFrames: z.number().nullable(),
  deadActuators: z.array(z.tuple([z.int(), z.int()])).describe('Each as [y, x].'),
  pupils: z
    .array(z.object({ y: z.number(), x: z.number(), diameter: z.number() }))
    .default([])
    .describe('The pupil images: as fitted, or else as found or given.'),
  registration: registration
    .extend({ errorPitches: z.number() })
    .nullable()
    .default(null)
    .describe('Where the mirror lies on the pupil, and how far single pokes were seen from there.'),
  unexplained: z
    .number()
    .nullable()
    .default(null)
    .describe("The share of the frames' variance that the fit of the optics left."),
  optics: optics
    .nullable()
    .default(null)
    .describe('What a good fit found. `staticNm` is an rms, without tip and tilt.'),
  twinProblem: z
    .string()
    .nullable()
    .default(null)
    .describe('Why there is no twin, so that a bootstrap keeps to the lamp.'),
  madeWith,
});

export const recordingEntry = entry.extend({
  origin: z.enum(['operator', 'trip']),
  streams: z.array(recordedStream),
  calibration: id.nullable(),
  ending: z.string().nullable().describe('Why it ended; null while it runs.'),
  frames: z.int(),
  missed: z.int().describe('Frames that the loop skipped.'),
  lost: z.int().describe('Records that the recorder did not reach in time.'),
  bytes: z.int(),
});

export type ControllerName = z.infer<typeof controller>;
export type RecordedStream = z.infer<typeof recordedStream>;
export type StreamName = z.infer<typeof stream>;
export type CalibrationStep = z.infer<typeof calibrationStep>;
export type Status = z.infer<typeof status>;
export type ServerEvent = z.infer<typeof event>;
export type Grade = z.infer<typeof grade>;
export type BootstrapReport = z.infer<typeof bootstrapReport>;
export type PolicyEntry = z.infer<typeof policyEntry>;
export type CalibrationEntry = z.infer<typeof calibrationEntry>;
export type RecordingEntry = z.infer<typeof recordingEntry>;

export const calibrationBase = z.union([z.enum(['current', 'nothing']), id]).default('current');
