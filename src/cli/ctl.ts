import { once } from 'node:events';
import { closest } from 'fastest-levenshtein';
import { Client, ERROR_CODES, isMethodName, methods, RpcError } from '../protocol/index.js';
import { findToken, InputError, reasonOf } from '../runtime/light.js';
import { printResult } from './output.js';
import { ProgressBar } from './progress.js';

const PROGRESS_POLL_MS = 500;

/** A value is JSON, except that a word needs no quotes. */
function parseParam(assignment: string): [string, unknown] {
  const [, key, text] = /^([^=]+)=(.*)$/s.exec(assignment) ?? [];
  if (!key) throw new InputError(`a parameter must be key=value, not ${JSON.stringify(assignment)}`);
  try {
    return [key, JSON.parse(text)];
  } catch {
    return [key, text];
  }
}

async function connect(url: string, data: string): Promise<Client> {
  if (!/^(https?|wss?):\/\//.test(url) || !URL.canParse(url))
    throw new InputError('--url must be like http://127.0.0.1:8470');
  const token = findToken(data);
  try {
    return await Client.connect(url, { token, encoding: 'json' });
  } catch (error) {
    throw new Error(`cannot reach the server at ${url}: ${reasonOf(error)}`, { cause: error });
  }
}

export async function ctl(
  method: string,
  assignments: string[],
  options: { url: string; data: string; json?: boolean },
): Promise<void> {
  if (!isMethodName(method))
    throw new InputError(`unknown method "${method}"; the nearest is ${closest(method, Object.keys(methods))}`);
  const params = Object.fromEntries(assignments.map(parseParam));
  const client = await connect(options.url, options.data);
  const bar = new ProgressBar();
  const showProgress = async (): Promise<void> => {
    const { operation } = await client.call('status');
    if (operation && operation.fraction < 1) bar.report(operation.name, operation.fraction);
  };
  const poll = setInterval(() => void showProgress().catch(() => undefined), PROGRESS_POLL_MS);
  try {
    const answer = await client.call(method, params as never);
    // A subscription ends with this command, so its first array is the useful result.
    const result =
      method === 'stream.subscribe'
        ? await Promise.race([once(client, 'data').then(([data]) => data), client.closed])
        : answer;
    bar.finish();
    printResult(options, result, JSON.stringify(result, null, 2));
  } catch (error) {
    throw error instanceof RpcError && error.code === ERROR_CODES.invalidParams ? new InputError(error.message) : error;
  } finally {
    clearInterval(poll);
    bar.finish();
    client.close();
  }
}
