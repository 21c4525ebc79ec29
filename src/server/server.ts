// The HTTP routes and the socket.
import { fileURLToPath } from 'node:url';
import serveStatic from '@fastify/static';
import websocket from '@fastify/websocket';
import { fastify, type FastifyError } from 'fastify';
import { InputError, reasonOf } from '../errors.js';
import { ERROR_CODES } from '../protocol/index.js';
import type { Service } from '../service/index.js';
import { Access } from './access.js';
import { Connection } from './connection.js';
import { Control } from './control.js';
import { codeOf, HTTP_STATUS } from './failures.js';
import { addFileRoutes } from './file-routes.js';
import { Metrics } from './metrics.js';

// Even valid MessagePack can cost a hundred times its size in memory.
const MAX_MESSAGE_BYTES = 64 * 1024;
const KEEP_ALIVE_MS = 10_000;
// The socket has its own `auth`, and the console's files hold nothing of the bench.
const OPEN_ROUTES = new Set(['/healthz', '/readyz', '/ws', '/*']);
// By way of the package's root, so that tests that run from `src` find the built console too.
const CONSOLE = fileURLToPath(new URL('../../dist/console', import.meta.url));
// No outside requests, and no other page may frame its buttons.
const CONSOLE_POLICY = "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'";

export interface ServerOptions {
  host: string;
  port: number;
  token: string;
}

export interface Server {
  url: string;
  close(): Promise<void>;
}

export async function listen(service: Service, { host, port, token }: ServerOptions): Promise<Server> {
  const access = new Access(token, host);
  const context = { service, access, control: new Control(service) };
  const metrics = new Metrics(service, () => app.websocketServer.clients.size);
  const app = fastify({ forceCloseConnections: true });
  await app.register(websocket, {
    options: { maxPayload: MAX_MESSAGE_BYTES },
    // A polite close would wait for ever on a stalled viewer.
    preClose() {
      for (const socket of app.websocketServer.clients) socket.terminate();
    },
  });

  app.addHook('onRequest', async ({ headers, routeOptions }, reply) => {
    const problem = access.crossSiteProblem(headers);
    if (problem) return reply.code(403).send({ error: problem });
    if (access.anyoneMayWatch || OPEN_ROUTES.has(routeOptions.url ?? '') || access.bearsToken(headers))
      return undefined;
    return reply
      .code(401)
      .header('www-authenticate', 'Bearer')
      .send({ error: 'beyond loopback, watching needs the token' });
  });
  app.setErrorHandler((error: FastifyError, { routeOptions }, reply) => {
    if (error.statusCode === 413)
      return reply.code(413).send({
        error: `a file may have at most ${routeOptions.bodyLimit / 2 ** 20} MiB`,
        code: ERROR_CODES.invalidParams,
      });
    const code = codeOf(error);
    return reply.code(error.statusCode ?? HTTP_STATUS[code] ?? 500).send({ error: error.message, code });
  });
  // In a scope of their own, so that no other route takes a large body.
  await app.register(async (scope) => addFileRoutes(scope, context));
  await app.register(serveStatic, {
    root: CONSOLE,
    setHeaders: (reply) => void reply.header('content-security-policy', CONSOLE_POLICY),
  });
  app.addHook('onClose', async () => metrics.close());
  app.get('/healthz', () => ({ healthy: true }));
  app.get('/readyz', (_, reply) => reply.code(service.isReady ? 200 : 503).send({ ready: service.isReady }));
  app.get('/api/status', () => service.status());
  app.get('/metrics', async (_, reply) => reply.type(metrics.contentType).send(await metrics.scrape()));
  let connections = 0;
  app.get('/ws', { websocket: true }, (socket, { headers, raw }) => {
    // Frees control from a client whose machine has gone, without asking an idle script to answer pings.
    raw.socket.setKeepAlive(true, KEEP_ALIVE_MS);
    new Connection(socket, ++connections, access.bearsToken(headers), context);
  });

  try {
    return { url: await app.listen({ host, port }), close: () => app.close() };
  } catch (error) {
    throw new InputError(
      `cannot listen on ${host} port ${port}: ${reasonOf(error)}; choose another with --host or --port`,
    );
  }
}
