// The one table of methods. It drives validation, the client's types, `pclb ctl` help and the protocol page.
import { z } from 'zod';
import * as models from './models.js';
import { arrayParam, streamData } from './wire.js';

/** `token` needs the operator token; `control` needs it too, and that no other client is in control. */
export type Right = 'anyone' | 'watcher' | 'token' | 'control';

function method<Shape extends z.ZodRawShape, Returned extends z.ZodType>(
  access: Right,
  summary: string,
  params: Shape,
  result: Returned,
) {
  return { access, summary, params: z.strictObject(params), result, isLong: summary.endsWith('Long.') };
}

const { id, label, status, stream, policyEntry, calibrationEntry, recordingEntry } = models;
const newLabel = label.default('');
const applied = z.object({ frame: z.int() });
const deleted = z.object({ deleted: z.array(id) });
const contender = models.controller;
const side = z.object({
  name: z.string(),
  residualNm: z.number(),
  varianceNm2: z.array(z.number()),
  strehl: z.number().nullable(),
  diffractedLight: z.number().nullable(),
});
const verdict = z.object({
  better: z.enum(['a', 'b']).nullable(),
  measure: z.enum(['strehl', 'diffractedLight']).nullable(),
  difference: z.number().nullable(),
  margin: z.number().nullable(),
  summary: z.string(),
});

export const methods = {
  auth: method(
    'anyone',
    'Presents the operator token, a name for the log, or both.',
    { token: z.string().optional(), name: z.string().min(1).max(60).optional() },
    z.object({ client: z.string(), hasToken: z.boolean() }),
  ),
  'request.withdraw': method(
    'anyone',
    'Drops a change that this client has asked for, by its JSON-RPC id, unless it has begun.',
    { id: z.union([z.string(), z.number()]) },
    z.object({}),
  ),
  status: method('watcher', 'Reports the state of the loop.', {}, status),
  'alarm.list': method('watcher', 'Lists the last 100 alarms, newest first.', {}, z.array(models.alarm)),
  'events.subscribe': method('watcher', 'Sends every event from now on as an `event` notification.', {}, status),
  'control.take': method(
    'token',
    'Takes control; from another client only with `force`.',
    { force: z.boolean().default(false) },
    status,
  ),
  'control.release': method('token', 'Gives up control, as disconnecting does.', {}, status),

  'mirror.arm': method('control', 'Lets the server move a real mirror, and ramps that to its flat.', {}, status),
  'mirror.disarm': method('token', 'Opens the loop and lets go of the mirror.', {}, status),
  'loop.close': method('control', 'Closes the loop with the selected controller.', {}, status),
  'loop.open': method(
    'token',
    'Ramps the mirror to its flat and cancels any operation, in every state and whoever is in control. It fails if a fault keeps the mirror from its flat.',
    {},
    status,
  ),
  'loop.reset': method('control', 'Clears a trip and leaves the loop open.', {}, status),
  'controller.select': method(
    'control',
    'Chooses one of the `controllers` in the status. A closed loop changes over between two frames.',
    { name: models.controller },
    status,
  ),
  'source.select': method(
    'control',
    "Switches the light while the loop is open. `magnitude` is the internal source's.",
    { name: models.source, magnitude: z.number().min(-10).max(20).default(4) },
    status,
  ),
  'source.confirm': method(
    'token',
    'Says how the light has been switched, on a bench where that is done by hand.',
    { name: models.source },
    status,
  ),
  'config.get': method(
    'watcher',
    'Gives one setting, a section, or all.',
    { path: z.string().max(200).default('') },
    z.object({ path: z.string(), value: z.unknown() }),
  ),
  'config.set': method(
    'control',
    'Changes one setting until the server stops.',
    { path: z.string().max(200), value: z.json() },
    applied,
  ),
  'operation.cancel': method('control', 'Ends the long operation and undoes what it has done.', {}, status),

  'mirror.shape': method(
    'control',
    'Moves the flat or the offset to a shape: `command` on the grid or by actuator, or `modesNm`. With neither, to zero.',
    { channel: z.enum(['flat', 'offset']), command: arrayParam.optional(), modesNm: arrayParam.optional() },
    applied,
  ),
  'sensor.offset': method(
    'control',
    'Makes the loop hold a wavefront, given as `command`, `modesNm` or a change of `signal`. With none, a flat one again.',
    { command: arrayParam.optional(), modesNm: arrayParam.optional(), signal: arrayParam.optional() },
    applied,
  ),
  'turbulence.start': method(
    'control',
    'Plays turbulence on the mirror, fitted to the free stroke, until it is stopped or the loop is opened.',
    {
      r0M: z.number().min(0.01).max(10).default(0.1),
      windMPerS: z.number().min(0).max(200).default(15),
      windDirectionDeg: z.number().min(-3600).max(3600).default(0),
    },
    status,
  ),
  'turbulence.stop': method('control', 'Fades that turbulence out.', {}, status),
  'gains.optimise': method(
    'control',
    "Tunes the closed integrator's gain of each mode, and keeps the result if it is better. Long.",
    { rounds: z.int().min(1).max(1000).default(12), frames: z.int().min(100).max(2000).default(400) },
    z.object({
      kept: z.boolean(),
      gains: z.array(z.number()),
      residualBeforeNm: z.number(),
      residualAfterNm: z.number(),
    }),
  ),

  'calibration.run': method(
    'control',
    'Measures `steps` (default: all) and whatever else is lacking, over the calibration `from`, and stores a new one. Long.',
    {
      steps: z.array(models.calibrationStep).optional(),
      from: models.calibrationBase,
      apply: z.boolean().default(true),
      label: newLabel,
    },
    calibrationEntry,
  ),
  'calibration.list': method('watcher', 'Lists the stored calibrations, newest first.', {}, z.array(calibrationEntry)),
  'calibration.apply': method(
    'control',
    'Applies a stored calibration, with its flat, while the loop is open. An import that lacks only the `check` gets that first.',
    { id },
    status,
  ),
  'calibration.label': method('control', 'Sets its label.', { id, label }, calibrationEntry),
  'calibration.delete': method('control', 'Deletes one that neither the loop nor a recording uses.', { id }, deleted),

  'bootstrap.run': method(
    'control',
    'Trains a first policy with the mirror playing the atmosphere. Long.',
    { activate: z.boolean().default(true), label: newLabel },
    policyEntry,
  ),
  'trainer.start': method('control', 'Lets the policy learn whenever it drives the mirror.', {}, status),
  'trainer.stop': method(
    'control',
    'Stops the learning, also after a restart, and stores what was learned.',
    {},
    status,
  ),
  'policy.list': method(
    'watcher',
    'Lists the stored policies with their lineage and scores, newest first.',
    {},
    z.array(policyEntry),
  ),
  'policy.activate': method(
    'control',
    'Makes a stored policy live between two frames, and pins it. With `trial`, a closed loop rolls a worse one back.',
    { id, trial: z.boolean().default(true) },
    applied.extend({ id }),
  ),
  'policy.offer': method(
    'token',
    "Makes a stored policy live if it passes the check and the trial that the trainer's own get. A pinned policy stays.",
    { id },
    z.object({ id, isLive: z.boolean(), reason: z.string().nullable() }),
  ),
  'policy.pin': method(
    'control',
    'Keeps the newest proven policy live. The trainer goes on, but only stores candidates.',
    {},
    status,
  ),
  'policy.unpin': method('control', 'Lets the trainer go on from the live policy, and replace it.', {}, status),
  'policy.rollback': method(
    'control',
    'Goes back to the policy before the last activation, or else to the parent, and pins it.',
    {},
    applied.extend({ id }),
  ),
  'policy.label': method(
    'control',
    'Sets its label. A policy with a label is never deleted to make room.',
    { id, label },
    policyEntry,
  ),
  'policy.delete': method(
    'control',
    'Deletes one that is not live, and optionally all that were trained from it.',
    { id, descendants: z.boolean().default(false) },
    deleted,
  ),
  'shadow.start': method(
    'control',
    "Computes a stored policy's actions beside the loop, without applying them.",
    { id },
    status,
  ),
  'shadow.stop': method('control', 'Ends shadow mode, and gives its score.', {}, models.shadow),
  'ab.run': method(
    'control',
    'Alternates two controllers, each a name or the id of a policy, in the closed loop. Says which is better by the Strehl ratio or else the diffracted light, and gives the residual variance of each by mode. Long.',
    {
      a: contender,
      b: contender,
      rounds: z.int().min(1).max(1000).default(4),
      frames: z.int().min(50).max(2000).default(500),
    },
    z.object({ a: side, b: side, readBy: z.enum(['linear', 'learned']), verdict }),
  ),

  'recording.start': method(
    'control',
    'Records every frame of `streams`, until it is stopped or holds `frames`.',
    {
      streams: z.array(models.recordedStream).min(1).default(models.recordedStream.options),
      frames: z.int().min(1).max(1e12).optional(),
      label: newLabel,
    },
    recordingEntry,
  ),
  'recording.wait': method('watcher', 'Answers when a recording has ended.', { id }, recordingEntry),
  'recording.stop': method('control', 'Ends the recording.', {}, recordingEntry),
  'recording.list': method('watcher', 'Lists the stored recordings, newest first.', {}, z.array(recordingEntry)),
  'recording.label': method(
    'control',
    "Sets its label. A trip's recording with a label is never deleted to make room.",
    { id, label },
    recordingEntry,
  ),
  'recording.delete': method('control', 'Deletes one.', { id }, deleted),

  'stream.read': method('watcher', 'Gives the newest array of a stream.', { name: stream }, streamData),
  'stream.subscribe': method(
    'watcher',
    'Sends the newest array of a stream as `stream.data` notifications, at most `maxHz` times a second.',
    { name: stream, maxHz: z.number().min(0.01).max(1000).default(10) },
    z.object({ name: stream, maxHz: z.number() }),
  ),
  'stream.unsubscribe': method('watcher', 'Ends a subscription.', { name: stream }, z.object({ name: stream })),
};

export type MethodName = keyof typeof methods;
export type ParamsIn<Name extends MethodName> = z.input<(typeof methods)[Name]['params']>;
export type Params<Name extends MethodName> = z.output<(typeof methods)[Name]['params']>;
export type Result<Name extends MethodName> = z.output<(typeof methods)[Name]['result']>;

export const isMethodName = (name: string): name is MethodName => Object.hasOwn(methods, name);
