// Events and alarms, for the log and for clients.
import { EventEmitter } from 'node:events';
import type { Logger } from 'pino';
import type { ServerEvent, Status } from '../protocol/index.js';

const ALARMS_KEPT = 100;

type Untimed<Event> = Event extends unknown ? Omit<Event, 'time'> : never;

export class EventLog extends EventEmitter<{ event: [ServerEvent] }> {
  /** Newest first. */
  alarms: NonNullable<Status['alarm']>[] = [];

  constructor(readonly log: Logger) {
    super();
    this.setMaxListeners(0);
  }

  post(event: Untimed<ServerEvent>): void {
    this.emit('event', { ...event, time: new Date().toISOString() });
  }

  /** A lasting fault is listed once, so that it does not push every other alarm off the list. */
  alarm(message: string, listed: 'once' | 'each time' = 'once'): undefined {
    const alarm = { time: new Date().toISOString(), message };
    const others = this.alarms.filter((older) => listed === 'each time' || older.message !== message);
    this.alarms = [alarm, ...others].slice(0, ALARMS_KEPT);
    this.log.error(message);
    this.emit('event', { kind: 'alarm', ...alarm });
  }
}
