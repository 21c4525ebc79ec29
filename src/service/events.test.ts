import { pino } from 'pino';
import { expect, it } from 'vitest';
import { EventLog } from './events.js';

it('lists and announces a full disk once, whichever files it refuses, and keeps other faults apart', () => {
  const events = new EventLog(pino({ enabled: false }));
  let announced = 0;
  events.on('event', () => announced++);
  for (const id of ['111111111111', '222222222222']) events.alarm(`starting without policy ${id}: it is damaged`);
  for (let file = 0; file < 200; file++)
    events.alarm(`what has been learned is not stored: cannot write /policies/a${file}.safetensors: no space left`);
  expect([events.alarms.length, announced]).toEqual([3, 3]);
  for (const growth of [3.1, 4.25]) events.alarm(`seeking lock: the residual grew ${growth} times`);
  expect(events.alarms).toHaveLength(4);
});
