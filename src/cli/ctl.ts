import { once } from 'node:events';
import { closest, distance } from 'fastest-levenshtein';
import { InputError } from '../errors.js';
import { type Client, isMethodName, type MethodName, methods, parametersOf } from '../protocol/index.js';
import { interruption, printResult } from './output.js';
import { ProgressBar } from './progress.js';
import { type RemoteOptions, withClient } from './remote.js';

/** Text stays text, as an id of digits must. Anything else is JSON, and a list needs no brackets. */
function parseParam(method: MethodName, assignment: string): [string, unknown] {
  const [, key, text] = /^([^=]+)=(.*)$/s.exec(assignment) ?? [];
  if (!key) throw new InputError(`a parameter must be key=value, not ${JSON.stringify(assignment)}`);
  const schema = new Map(Object.entries(parametersOf(method))).get(key);
  const types = (schema?.anyOf ?? [schema]).map((alternative) => alternative?.type);
  if (types.every((type) => type === 'string')) return [key, text];
  const isBareList = types[0] === 'array' && !/^\s*[[{]/.test(text);
  return [key, isBareList ? text.split(',').filter(Boolean).map(parseValue) : parseValue(text)];
}

function parseValue(text: string): unknown {
  try {
    return JSON.parse(text.replace(/^(-?)\./, '$10.'));
  } catch {
    return text.trim();
  }
}

/** A subscription prints one line for each notification, until Ctrl-C. */
async function follow(client: Client, method: MethodName, params: object): Promise<void> {
  const print = (value: unknown): void => printResult({ json: true }, value, '');
  client.on('data', print).on('event', print);
  await client.call(method, params as never);
  const lost = once(client, 'disconnected').then(() => new Error('the connection to the server was lost'));
  const ending = await Promise.race([lost, once(interruption(), 'abort')]);
  if (ending instanceof Error) throw ending;
}

async function callWithProgress(client: Client, method: MethodName, params: object): Promise<unknown> {
  if (!methods[method].isLong) return client.call(method, params as never);
  const bar = new ProgressBar();
  client.on('event', (event) => bar.follow(event));
  await client.call('events.subscribe');
  interruption().addEventListener('abort', () => void client.call('operation.cancel').catch(() => client.close()));
  return client.call(method, params as never).finally(() => bar.finish());
}

export async function ctl(
  method: string,
  assignments: string[],
  options: RemoteOptions & { takeOver?: boolean },
): Promise<void> {
  if (!isMethodName(method)) {
    const nearest = closest(method, Object.keys(methods));
    const advice =
      distance(method, nearest) <= method.length / 2
        ? `the nearest is ${nearest}`
        : '`pclb ctl --help` lists them, and a setting is changed by config.set';
    throw new InputError(`unknown method "${method}"; ${advice}`);
  }
  const params = Object.fromEntries(assignments.map((assignment) => parseParam(method, assignment)));
  await withClient(options, async (client) => {
    if (options.takeOver) await client.call('control.take', { force: true });
    if (method.endsWith('.subscribe') && !options.json) return follow(client, method, params);
    // With --json the output is one value, so of a stream it is the first array.
    const first = method === 'stream.subscribe' && once(client, 'data').then(([data]) => data as unknown);
    const answer = await callWithProgress(client, method, params);
    const result = first ? await first : answer;
    printResult(options, result, JSON.stringify(result, null, 2));
  });
}
