// One viewer's streams. The kernel would buffer seconds of frames for a slow one, so each frame is followed by a ping,
// and only the pong, which says that the frame has been read, makes room for another.
import type { WebSocket } from 'ws';
import { type Encoding, type StreamData, type StreamName, toWireArray } from '../protocol/index.js';
import type { Service } from '../service/index.js';

const MOST_UNREAD = 2;

export class Streams {
  private readonly timers = new Map<StreamName, NodeJS.Timeout>();
  /** Oldest first, each with the payload of its ping. */
  private readonly unread: { name: StreamName; ping: string }[] = [];
  private pings = 0;

  constructor(
    private readonly socket: WebSocket,
    private readonly service: Service,
    private readonly send: (data: StreamData, encoding: Encoding) => void,
  ) {
    // A client may answer only the last of several pings (RFC 6455, 5.5.3).
    socket.on('pong', (payload) =>
      this.unread.splice(0, 1 + this.unread.findIndex(({ ping }) => ping === String(payload))),
    );
    socket.on('close', () => this.timers.forEach(clearInterval));
  }

  read(name: StreamName, encoding: Encoding): StreamData | undefined {
    const newest = this.service.streams.newest(name);
    return (
      newest && {
        name,
        frame: newest.frame,
        ageMs: this.service.streams.ageMs,
        array: toWireArray(newest.values, newest.shape, encoding),
      }
    );
  }

  subscribe(name: StreamName, maxHz: number, encoding: Encoding): void {
    let lastFrame = -1;
    const sendNewest = (): void => {
      const unread = this.unread.filter((sent) => sent.name === name).length;
      const data = unread < MOST_UNREAD && this.read(name, encoding);
      if (!data || data.frame === lastFrame) return;
      lastFrame = data.frame;
      this.send(data, encoding);
      const ping = `frame ${this.pings++}`;
      this.unread.push({ name, ping });
      this.socket.ping(ping);
    };
    this.unsubscribe(name);
    if (this.socket.readyState === this.socket.OPEN)
      this.timers.set(name, setInterval(sendNewest, Math.ceil(1000 / maxHz)));
  }

  unsubscribe(name: StreamName): void {
    clearInterval(this.timers.get(name));
  }
}
