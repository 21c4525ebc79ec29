// What each kind of thread does to itself before it starts work. `pclb doctor` shows what takes effect.
import type { BenchSettings } from '../hal/index.js';
import { flushDenormals } from './denormals.js';
import { confine, scheduleInBackground, scheduleOnTime, type Scheduling } from './scheduling.js';

const PRIORITIES = { loop: 20, simulator: 10 };

export type Role = keyof typeof PRIORITIES | 'trainer';

export function takeRole(role: Role, clock: BenchSettings['clock'], core?: number): Scheduling {
  flushDenormals();
  if (clock === 'lockstep') return 'normal';
  if (core !== undefined) confine([0], [core]);
  if (role !== 'trainer') return scheduleOnTime(PRIORITIES[role]);
  scheduleInBackground();
  return 'normal';
}
