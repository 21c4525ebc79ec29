// The one table of methods. It drives validation, the client's types, `pclb ctl` help and the protocol page.
import { z } from 'zod';

export const STREAMS = ['sensor', 'observation', 'action', 'command'] as const;
export type StreamName = (typeof STREAMS)[number];

const controller = z.enum(['integrator', 'policy']);
export type ControllerName = z.infer<typeof controller>;

const status = z.object({
  loop: z.enum(['open', 'closed', 'tripped']),
  reason: z.string().nullable().describe('Why the loop tripped.'),
  controller,
  policy: z.string().nullable().describe('Id of the live policy.'),
  calibration: z.string().nullable().describe('Id of the calibration in use.'),
  operation: z.object({ name: z.string(), fraction: z.number() }).nullable().describe('The procedure that is running.'),
  frame: z.int().describe('The last frame that the loop handled.'),
  framesMissed: z.int().describe('Frames skipped or answered late since the start.'),
  framesPerS: z.number().describe('Frames handled in the last second.'),
  strehl: z.number().nullable().describe('Long exposure over the last 500 frames.'),
  residualNm: z.number().nullable().describe('Mean rms of the observation over the last second.'),
  latencyUs: z
    .object({ p50: z.number(), p99: z.number(), max: z.number() })
    .nullable()
    .describe('From frame published to command published, over the last second.'),
  scheduling: z.enum(['realtime', 'normal']).describe("The priority that the loop's thread was granted."),
  training: z
    .object({ running: z.boolean(), swaps: z.int(), refusals: z.int(), rollbacks: z.int() })
    .describe('Whether the trainer runs, and what became of its policies.'),
  reacquisitions: z.int().describe('Times that lock was lost and sought again from a flat mirror.'),
});
export type Status = z.infer<typeof status>;

const none = z.strictObject({});
const stream = z.enum(STREAMS);

export const methods = {
  auth: {
    summary: 'Presents the operator token for this connection.',
    access: 'anyone',
    params: z.strictObject({ token: z.string() }),
    result: z.object({ operator: z.literal(true) }),
  },
  status: { summary: 'Reports the state of the loop.', access: 'watcher', params: none, result: status },
  'loop.close': {
    summary: 'Closes the loop with the selected controller, after any calibration or bootstrap that it still needs.',
    access: 'operator',
    params: none,
    result: status,
  },
  'loop.open': {
    summary: 'Ramps the mirror to flat and cancels any procedure. Accepted in every state.',
    access: 'operator',
    params: none,
    result: status,
  },
  'loop.reset': {
    summary: 'Clears a trip and leaves the loop open.',
    access: 'operator',
    params: none,
    result: status,
  },
  'controller.select': {
    summary: 'Chooses the controller. A closed loop changes over between two frames.',
    access: 'operator',
    params: z.strictObject({ name: controller }),
    result: status,
  },
  'stream.subscribe': {
    summary: 'Sends the newest array of a stream as `stream.data` notifications, at most `maxHz` times a second.',
    access: 'watcher',
    params: z.strictObject({ name: stream, maxHz: z.number().min(0.01).max(1000).default(10) }),
    result: z.object({ name: stream, maxHz: z.number() }),
  },
  'stream.unsubscribe': {
    summary: 'Ends a subscription.',
    access: 'watcher',
    params: z.strictObject({ name: stream }),
    result: z.object({ name: stream }),
  },
} as const;

export type MethodName = keyof typeof methods;
export type ParamsIn<Name extends MethodName> = z.input<(typeof methods)[Name]['params']>;
export type Params<Name extends MethodName> = z.output<(typeof methods)[Name]['params']>;
export type Result<Name extends MethodName> = z.output<(typeof methods)[Name]['result']>;

export const isMethodName = (name: string): name is MethodName => Object.hasOwn(methods, name);

/** How to call a method, as in `stream.subscribe name=sensor|observation [maxHz=10]`. */
export function usageOf(name: MethodName): string {
  const { properties = {} } = z.toJSONSchema(methods[name].params);
  const parts = Object.entries(properties).map(([key, property]) => {
    const schema = property as z.core.JSONSchema.JSONSchema;
    if (schema.default !== undefined) return `[${key}=${JSON.stringify(schema.default)}]`;
    return `${key}=${schema.enum?.join('|') ?? key.toUpperCase()}`;
  });
  return [name, ...parts].join(' ');
}
