// What the server reports: its status, its events, and the entries of its store.
import { z } from 'zod';
import { id, pair } from './entries.js';
import { recordedStream } from './recording-entry.js';

export * from './calibration-entry.js';
export { id, label } from './entries.js';
export * from './policy-entry.js';
export * from './recording-entry.js';

/** The server has the registry, and its status lists them. */
export const controller = z.string().max(12);
export const source = z.enum(['dark', 'internal', 'sky']);
export const stream = z.enum([...recordedStream.options, 'shadow', 'actuators', 'psf', 'contrast', 'latency']);
const loop = z.enum(['open', 'closed', 'tripped']);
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
  mirror: z
    .enum(['flat', 'shaped', 'unknown'])
    .describe(
      'By the last command that it took. Unknown before the first, after `mirror.disarm`, or if it was lost or a write hung.',
    ),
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
  framesSlipped: z
    .int()
    .describe('Frame periods since the start, by the wall clock, for which the simulator made no frame.'),
  keepsUp: z.boolean().describe('False while the loop is driving and misses many frames, or is too slow for them.'),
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
  scheduling: z
    .enum(['realtime', 'normal'])
    .describe("The priority of the loop's thread. It gives up `realtime` while it takes its whole core."),
  training: z
    .object({
      running: z.boolean(),
      waitsFor: z.string().nullable(),
      swaps: z.int(),
      refusals: z.int(),
      rollbacks: z.int(),
      lastUpdate: update.nullable(),
      bufferShare: z.number(),
      cpuShare: z.number().nullable(),
      starved: z.boolean(),
    })
    .describe(
      'Whether the trainer runs or what it waits for, what became of its policies, and what share it gets of the processor time that it asks for.',
    ),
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

export type ControllerName = z.infer<typeof controller>;
export type StreamName = z.infer<typeof stream>;
export type Status = z.infer<typeof status>;
export type ServerEvent = z.infer<typeof event>;
