// Reads and changes the settings of a running server.
import { type Config, isSimulated, listSettings, nearestKey, nested, timingOf, withSettings } from '../config/index.js';
import { SELECTABLE } from '../controllers/index.js';
import { InputError, Refusal } from '../errors.js';
import type { Params, Result } from '../protocol/index.js';
import { requireLoop, type Uses } from './context.js';
import type { LoopService } from './loop.js';
import { dropOptimisedGains } from './modal-gains.js';
import type { Training } from './training.js';

// The weather does not wait for an operation to end. The optics must, or it would measure two benches as one.
const ALSO_DURING_OPERATIONS = /^(simulator\.(sky|fault)|guard|store)\b/;

const unknownSetting = (path: string): InputError =>
  new InputError(`unknown setting ${JSON.stringify(path)}; the nearest is ${nearestKey(path)}`);

export class LiveSettings {
  private readonly keys = listSettings().map(({ key }) => key);

  constructor(
    private readonly context: Uses<
      'config' | 'typedModalGains' | 'setSimulator',
      'loop' | 'operations' | 'session' | 'events'
    >,
    private readonly loopService: LoopService,
    private readonly training: Training,
  ) {
    const { system, session } = context;
    session.remember('training.enabled', {
      get: () => system.config.training.enabled,
      set: (enabled) => (system.config = withSettings(system.config, { training: { enabled: enabled === true } })),
    });
    session.remember('loop.controller', {
      get: () => loopService.controller,
      set(name) {
        const isReady = SELECTABLE.includes(String(name)) && (name !== 'policy' || session.policy);
        if (isReady) loopService.controller = String(name);
      },
    });
  }

  get(path: string): Result<'config.get'> {
    if (path && !this.keys.some((key) => `${key}.`.startsWith(`${path}.`))) throw unknownSetting(path);
    const names = path ? path.split('.') : [];
    return {
      path,
      value: names.reduce<unknown>((section, name) => Reflect.get(section as object, name), this.context.system.config),
    };
  }

  set({ path, value }: Params<'config.set'>): Promise<Result<'config.set'>> {
    const { system, loop, operations } = this.context;
    if (!this.keys.includes(path)) throw unknownSetting(path);
    const timing = timingOf(path);
    if (timing === 'start-up') throw new Refusal(`${path} can be set only at start-up`);
    const [section] = path.split('.');
    if (section === 'simulator' && !isSimulated(system.config)) throw new Refusal('this bench is not the simulator');
    return operations.afterTidying(async () => {
      const config = withSettings(system.config, nested(path, value));
      if (!ALSO_DURING_OPERATIONS.test(path)) operations.requireIdle();
      if (timing === 'open loop' && loop.isClosed) requireLoop(loop, 'open');
      const before = { config: system.config, typedModalGains: system.typedModalGains };
      system.config = config;
      if (path === 'integrator.modalGains') system.typedModalGains = undefined;
      if (config.integrator.gain !== before.config.integrator.gain) dropOptimisedGains(this.context);
      if (timing === 'open loop' || !config.training.enabled) await this.training.leave();
      try {
        const frame = await this.apply(section, config);
        await this.context.session.save();
        return { frame };
      } catch (error) {
        Object.assign(system, before);
        throw error;
      }
    });
  }

  private async apply(section: string, { simulator, guard, supervision }: Config): Promise<number> {
    const { system, loop } = this.context;
    if (section === 'simulator') return system.setSimulator(simulator);
    if (section === 'guard' || section === 'supervision') return loop.adjust({ guard, supervision });
    const isInUse = this.loopService.controller === section && loop.isClosed;
    return isInUse ? loop.adjust({ choice: this.loopService.choiceOf() }) : loop.frame + 1;
  }
}
