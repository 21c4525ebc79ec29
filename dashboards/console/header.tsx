// The state at a glance, and the one button that must always be in reach.
import type { ComponentChildren } from 'preact';
import { hasToken, inControl, otherOperator } from './conditions.js';
import { Action } from './controls.js';
import {
  call,
  heardMs,
  identity,
  isStale,
  lists,
  nowMs,
  openLoop,
  samples,
  settings,
  status,
  useToken,
} from './link.js';

const MISSED_OVER_S = 10;
const ALARM_SHOWN_MS = 30_000;

function Figure({ label, children, tone }: { label: string; children: ComponentChildren; tone?: 'warn' | false }) {
  return (
    <div class={`figure ${tone || ''}`}>
      <dt>{label}</dt>
      <dd>{children}</dd>
    </div>
  );
}

function missedShare(): number | undefined {
  const now = samples.value.at(-1);
  const then = samples.value.find(
    ({ atS, status: { frame } }) => atS > now!.atS - MISSED_OVER_S && frame <= now!.status.frame,
  );
  return now && then && now.status.frame > then.status.frame
    ? (now.status.framesMissed - then.status.framesMissed) / (now.status.frame - then.status.frame)
    : undefined;
}

export function Header() {
  const now = status.value;
  const budgetUs = 1e6 / (settings.value?.bench.frameRateHz ?? NaN);
  const missed = missedShare();
  return (
    <header>
      <h1>pclb</h1>
      <output class={`state ${isStale.value ? '' : now?.loop}`} aria-label="Loop state">
        {isStale.value ? 'unknown' : now?.loop}
      </output>
      <dl>
        <Figure label="Controller">{now?.controller ?? '–'}</Figure>
        <Figure label={now?.pinned ? 'Policy, pinned' : 'Policy'}>
          <code>{now?.policy ?? '–'}</code>
        </Figure>
        <Figure label="Strehl ratio">{now?.strehl?.toFixed(2) ?? '–'}</Figure>
        <Figure label="Latency p50 / p99" tone={(now?.latencyUs?.p99 ?? 0) > budgetUs && 'warn'}>
          {now?.latencyUs ? `${now.latencyUs.p50} / ${now.latencyUs.p99}` : '–'}{' '}
          <small>of {budgetUs ? budgetUs.toFixed(0) : '–'} µs</small>
          <meter
            aria-label="p99 latency against the frame budget"
            max={budgetUs || 1}
            high={0.8 * budgetUs || 1}
            optimum={0}
            value={now?.latencyUs?.p99 ?? 0}
          />
        </Figure>
        <Figure label={`Missed in ${MISSED_OVER_S} s`} tone={(missed ?? 0) > 0.005 && 'warn'}>
          {missed === undefined ? '–' : `${(100 * missed).toFixed(2)}%`} <small>at {now?.framesPerS ?? '–'} Hz</small>
        </Figure>
        <Figure label="Alarms" tone={lists.alarm.value.length > 0 && 'warn'}>
          {lists.alarm.value.length}
        </Figure>
      </dl>
      <Action kind="danger" needs={[() => !identity.value?.hasToken && hasToken()]} run={openLoop}>
        Open loop
      </Action>
    </header>
  );
}

function TokenForm() {
  return (
    <form
      onSubmit={(event) => {
        event.preventDefault();
        useToken(new FormData(event.currentTarget).get('token') as string);
      }}
    >
      <input
        name="token"
        type="password"
        aria-label="Operator token"
        placeholder="Operator token"
        autocomplete="off"
        required
      />
      <button>Use token</button>
    </form>
  );
}

/** One line of fixed height, so that nothing moves under the pointer. What most needs an operator comes first. */
export function Banner() {
  const now = status.value;
  const [tone, text, control] = ((): [string, string, ComponentChildren?] => {
    if (isStale.value && heardMs.value > 0)
      return ['bad', `Stale: nothing heard for ${Math.round((nowMs.value - heardMs.value) / 1000)} s. Reconnecting…`];
    if (!now)
      return identity.value ? ['warn', 'This server can be watched only with its token.'] : ['warn', 'Connecting…'];
    if (now.reason)
      return [
        'bad',
        `Tripped, because ${now.reason}.${now.mirror === 'flat' ? '' : ' The mirror may not be at its flat.'}`,
        <Action needs={[inControl]} run={() => call('loop.reset')}>
          Reset
        </Action>,
      ];
    if (now.benchProblem) return ['bad', now.benchProblem];
    const { awaitedSource: name, operation, alarm } = now;
    if (name)
      return [
        'warn',
        `Switch the light to ${name}.`,
        <Action needs={[hasToken]} run={() => call('source.confirm', { name })}>
          Done
        </Action>,
      ];
    const starving = now.training.starved ? '; the host is too busy for the trainer' : '';
    if (operation) {
      const cancel = (
        <Action needs={[inControl]} run={() => call('operation.cancel')}>
          Cancel
        </Action>
      );
      return [
        'busy',
        `Running the ${operation.name}: ${Math.floor(100 * operation.fraction)}%${starving}`,
        <>
          <progress value={operation.fraction} />
          {cancel}
        </>,
      ];
    }
    if (!now.keepsUp) return ['warn', 'The loop cannot keep up with the camera.'];
    if (starving) return ['warn', `Learning has all but stopped${starving}.`];
    if (alarm && nowMs.value - Date.parse(alarm.time) < ALARM_SHOWN_MS) return ['warn', `Alarm: ${alarm.message}`];
    const doing =
      now.loop === 'closed'
        ? `Closed on the ${now.controller}`
        : now.armed
          ? now.mirror === 'flat'
            ? 'Open, with the mirror at its flat'
            : 'Open'
          : 'Open; the mirror is not armed';
    const training = now.training.running
      ? `learning, ${now.training.swaps} swaps so far`
      : `waiting for ${now.training.waitsFor}`;
    return [
      '',
      `${[doing, ...now.additions.map((addition) => `with ${addition}`)].join(', ')}. Light: ${now.source ?? 'unknown'}. The trainer is ${training}.`,
    ];
  })();
  return (
    <div class={`banner ${tone}`}>
      <p title={text} role={tone === 'bad' ? 'alert' : undefined}>
        {text}
      </p>
      {control}
      <span class="rights" hidden={isStale.value && heardMs.value > 0}>
        {identity.value?.hasToken === false && (
          <>
            Only watching <TokenForm />
          </>
        )}
        {otherOperator() && <>{otherOperator()} is in control</>}
        {otherOperator() && identity.value?.hasToken && (
          <Action needs={[hasToken]} run={() => call('control.take', { force: true })}>
            Take over
          </Action>
        )}
        {now?.operator && !otherOperator() && (
          <>
            You are in control{' '}
            <Action needs={[hasToken]} run={() => call('control.release')}>
              Release
            </Action>
          </>
        )}
      </span>
    </div>
  );
}
