// Reads and changes the settings of a running server.
import type { Params, Result } from '../../protocol/index.js';
import { isSimulated } from '../bench-description.js';
import { listSettings, nearestKey, nested, withSettings } from '../config.js';
import type { Config } from '../config-schema.js';
import { timingOf } from '../config-timing.js';
import { InputError, Refusal } from '../errors.js';
import { type Desk, requireLoop } from './desk.js';
import type { Driving } from './driving.js';
import type { Training } from './training.js';

// The weather does not wait for an operation to end. The optics must, or it would measure two benches as one.
const ALSO_DURING_OPERATIONS = /^(simulator\.(sky|fault)|guard|store)\b/;

const unknownSetting = (path: string): InputError =>
  new InputError(`unknown setting ${JSON.stringify(path)}; the nearest is ${nearestKey(path)}`);

export class LiveSettings {
  private readonly keys = listSettings().map(({ key }) => key);

  constructor(
    private readonly desk: Desk,
    private readonly driving: Driving,
    private readonly training: Training,
  ) {}

  get(path: string): Result<'config.get'> {
    if (path && !this.keys.some((key) => `${key}.`.startsWith(`${path}.`))) throw unknownSetting(path);
    const names = path ? path.split('.') : [];
    return {
      path,
      value: names.reduce<unknown>((section, name) => Reflect.get(section as object, name), this.desk.rig.config),
    };
  }

  set({ path, value }: Params<'config.set'>): Promise<Result<'config.set'>> {
    const { rig, operations } = this.desk;
    if (!this.keys.includes(path)) throw unknownSetting(path);
    const timing = timingOf(path);
    if (timing === 'start-up') throw new Refusal(`${path} can be set only at start-up`);
    const [section] = path.split('.');
    if (section === 'simulator' && !isSimulated(rig.config)) throw new Refusal('this bench is not the simulator');
    return operations.inTurn(async () => {
      const config = withSettings(rig.config, nested(path, value));
      if (!ALSO_DURING_OPERATIONS.test(path)) operations.requireIdle();
      if (timing === 'open loop' && rig.state.loop === 'closed') requireLoop(rig, 'open');
      const before = rig.config;
      rig.config = config;
      if (timing === 'open loop' || !config.training.enabled) await this.training.leave();
      try {
        return { frame: await this.apply(section, config) };
      } catch (error) {
        rig.config = before;
        throw error;
      }
    });
  }

  private async apply(section: string, { simulator, guard, supervision }: Config): Promise<number> {
    const { rig } = this.desk;
    if (section === 'simulator') return rig.backend.changeConditions(simulator);
    if (section === 'guard' || section === 'supervision') return rig.adjust({ guard, supervision });
    const isInUse = section === 'integrator' && this.driving.controller === section && rig.state.loop === 'closed';
    return isInUse ? rig.adjust({ choice: this.driving.choiceOf() }) : rig.frame + 1;
  }
}
