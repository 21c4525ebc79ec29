// Events and alarms, for the log and for clients.
import { EventEmitter } from 'node:events';
import type { Logger } from 'pino';
import type { ServerEvent, Status } from '../protocol/index.js';

const ALARMS_KEPT = 100;
// Writes are tried again and again, and a full disk is announced only so often.
const QUIET_MS = 60_000;
const FAILED_WRITE = /cannot write .*: /;
// Neither an id nor part of a path.
const READING = /(?<= )\d{1,11}(\.\d+)?(?=[ %,;]|$)/g;

/** What two alarms for one fault have in common, whichever file it struck and whatever was read each time. */
const faultIn = (message: string): string => message.replace(FAILED_WRITE, '').replace(READING, '');

type Untimed<Event> = Event extends unknown ? Omit<Event, 'time'> : never;

export class EventLog extends EventEmitter<{ event: [ServerEvent] }> {
  /** Newest first. */
  alarms: NonNullable<Status['alarm']>[] = [];
  private readonly quietUntilMs = new Map<string, number>();

  constructor(readonly log: Logger) {
    super();
    this.setMaxListeners(0);
  }

  post(event: Untimed<ServerEvent>): void {
    this.emit('event', { ...event, time: new Date().toISOString() });
  }

  /** A lasting fault is listed once, so that it does not push every other alarm off the list. */
  alarm(message: string, listed: 'once' | 'each time' = 'once'): undefined {
    const [alarm, fault] = [{ time: new Date().toISOString(), message }, faultIn(message)];
    const others = this.alarms.filter((older) => listed === 'each time' || faultIn(older.message) !== fault);
    this.alarms = [alarm, ...others].slice(0, ALARMS_KEPT);
    if (FAILED_WRITE.test(message)) {
      if (performance.now() < (this.quietUntilMs.get(fault) ?? 0)) return;
      this.quietUntilMs.set(fault, performance.now() + QUIET_MS);
    }
    this.log.error(message);
    this.emit('event', { kind: 'alarm', ...alarm });
  }
}
