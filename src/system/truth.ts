// The hold on a running simulator: its sky, its faults and its true residual. Only experiments may import this.
import { System } from './system.js';

export { startSimulator } from './backend.js';

export class SimulatedSystem extends System {
  readonly simulator = this.backend;
}
