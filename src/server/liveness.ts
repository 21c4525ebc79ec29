// A link that has stalled delivers its requests late, perhaps after their sender has given up. So what comes
// after a silence changes nothing until the sender has answered a ping, as every WebSocket client does that is listening.
import type { WebSocket } from 'ws';

const SILENCE_MS = 1000;
const PONG_TIMEOUT_MS = 5000;

export class Liveness {
  /** While the client is in doubt: whether it turns out to be there. */
  doubt: Promise<boolean> | undefined;
  private heardMs = performance.now();
  private pings = 0;

  constructor(private readonly socket: WebSocket) {}

  /** For each message, before it is handled. */
  hear(): void {
    const wasSilent = performance.now() - this.heardMs > SILENCE_MS;
    this.heardMs = performance.now();
    if (wasSilent) this.doubt ??= this.ping();
  }

  private async ping(): Promise<boolean> {
    const { socket } = this;
    const number = String(++this.pings);
    const { promise: answer, resolve } = Promise.withResolvers<boolean>();
    const onPong = (data: Buffer): unknown => data.toString() === number && resolve(true);
    const timer = setTimeout(resolve, PONG_TIMEOUT_MS, false).unref();
    socket.on('pong', onPong).ping(number);
    const isThere = await answer;
    clearTimeout(timer);
    socket.off('pong', onPong);
    this.doubt = undefined;
    if (!isThere) this.heardMs = -Infinity;
    return isThere;
  }
}
