import { models } from '../../src/protocol/index.js';
import {
  armed,
  calibrated,
  type Condition,
  hasPolicy,
  hasToken,
  idle,
  inControl,
  isSimulated,
  open,
  untripped,
} from './conditions.js';
import { Action, Group, Setting } from './controls.js';
import { call, notice, settings, status } from './link.js';

async function optimiseGains(): Promise<void> {
  const outcome = await call('gains.optimise');
  if (!outcome) return;
  const change = `${outcome.residualBeforeNm.toFixed(0)} to ${outcome.residualAfterNm.toFixed(0)} nm`;
  notice.value = {
    text: `The new gains took the residual from ${change}, and were ${outcome.kept ? 'kept' : 'dropped'}.`,
    isFailure: false,
  };
}

export function LoopPanel() {
  const now = status.value;
  const isClosed = now?.loop === 'closed';
  const canClose: Condition[] = [untripped, armed, calibrated, () => now?.controller === 'policy' && hasPolicy()];
  const isManual = !isSimulated() && !settings.value?.hardware.sourceStream;
  const canSwitch = isManual ? [hasToken] : [open];
  const isTurbulent = now?.additions.includes('turbulence');
  return (
    <>
      <Group title="Loop" needs={canClose}>
        <Action
          kind="primary"
          needs={[...canClose, () => isClosed && 'The loop is closed already.']}
          run={() => call('loop.close')}
        >
          Close loop
        </Action>
        {(!isSimulated() || !now?.armed) && (
          <Action needs={[now?.armed ? hasToken : idle]} run={() => call(now?.armed ? 'mirror.disarm' : 'mirror.arm')}>
            {now?.armed ? 'Disarm mirror' : 'Arm mirror'}
          </Action>
        )}
      </Group>
      <Group title="Controller">
        {now?.controllers.map((name) => (
          <Action
            pressed={now.controller === name}
            needs={[idle, () => isClosed && name === 'policy' && hasPolicy()]}
            run={() => call('controller.select', { name })}
          >
            {name}
          </Action>
        ))}
      </Group>
      <Group title="Integrator">
        <Setting path="integrator.gain" label="Gain" needs={[idle]} />
        <Setting path="integrator.leak" label="Leak" needs={[idle]} />
        <Action
          needs={[
            idle,
            () => !(isClosed && now.controller === 'integrator') && 'Close the loop on the integrator first.',
          ]}
          run={optimiseGains}
        >
          Optimise by mode
        </Action>
      </Group>
      <Group
        title={isManual ? 'Light, as you have switched it' : 'Light'}
        needs={[() => !idle() && !isManual && open()]}
      >
        {models.source.options.map((name) => (
          <Action
            pressed={now?.source === name}
            needs={canSwitch}
            run={() => call(isManual ? 'source.confirm' : 'source.select', { name })}
          >
            {name}
          </Action>
        ))}
      </Group>
      <Group title="Mirror">
        <Action
          pressed={isTurbulent}
          needs={[untripped, armed, calibrated]}
          run={() => call(isTurbulent ? 'turbulence.stop' : 'turbulence.start')}
        >
          Play turbulence
        </Action>
      </Group>
      {isSimulated() && (
        <Group title="Simulated sky">
          <Setting path="simulator.sky.r0M" label="r0 (m)" needs={[inControl]} />
          <Setting path="simulator.sky.windMPerS" label="Wind (m/s)" needs={[inControl]} />
          <Setting path="simulator.sky.windDirectionDeg" label="Towards (°)" needs={[inControl]} />
          <Setting path="simulator.sky.magnitude" label="Magnitude" needs={[inControl]} />
        </Group>
      )}
    </>
  );
}
