// How a command reaches a running server.
import { InputError, reasonOf } from '../errors.js';
import { Client, ERROR_CODES, RpcError } from '../protocol/index.js';
import { findToken } from './token.js';

export interface RemoteOptions {
  url: string;
  data: string;
  json?: boolean;
}

export async function withClient(options: RemoteOptions, use: (client: Client) => Promise<void>): Promise<void> {
  const { url } = options;
  if (!/^(https?|wss?):\/\//.test(url) || !URL.canParse(url))
    throw new InputError('--url must be like http://127.0.0.1:8470');
  const settings = {
    token: findToken(options.data),
    name: `pclb ${process.env.USER ?? ''}`.trim().slice(0, 60),
    encoding: 'json',
    reconnect: false,
  } as const;
  const client = await Client.connect(url, settings).catch((error: Error) => {
    throw error instanceof RpcError
      ? error
      : new Error(`cannot reach the server at ${url}: ${reasonOf(error)}`, { cause: error });
  });
  try {
    await use(client);
  } catch (error) {
    throw error instanceof RpcError && error.code === ERROR_CODES.invalidParams ? new InputError(error.message) : error;
  } finally {
    client.close();
  }
}
