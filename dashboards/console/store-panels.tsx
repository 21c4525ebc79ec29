// The stored things, each kind in a table with what can be done to it.
import { useSignal } from '@preact/signals';
import type { ComponentChildren } from 'preact';
import { armed, calibrated, type Condition, hasPolicy, idle, inControl, open } from './conditions.js';
import { Action, Download, Field, Group, Upload } from './controls.js';
import { call, lists, settings, status } from './link.js';

type Kind = 'policy' | 'calibration' | 'recording';

const PAGE_ROWS = 100;

const clock = (time: string): string =>
  new Date(time).toLocaleString(undefined, { dateStyle: 'short', timeStyle: 'medium', hourCycle: 'h23' });

function Entry({
  kind,
  entry,
  isInUse,
  facts,
  children,
}: {
  kind: Kind;
  entry: { id: string; label: string; created: string };
  isInUse?: boolean;
  facts: (string | false | null)[];
  children: ComponentChildren;
}) {
  const { id, label, created } = entry;
  const remove = () => confirm(`Delete ${kind} ${id} for good?`) && call(`${kind}.delete`, { id });
  return (
    <tr aria-current={isInUse}>
      <td>
        <div class="row">
          <code>{id}</code>
          <Field
            commitsOnLeaving
            label="Label"
            value={label}
            needs={[inControl]}
            commit={(text) => call(`${kind}.label`, { id, label: text })}
          />
        </div>
        <p>{[clock(created), ...facts].filter(Boolean).join(' · ')}</p>
        <div class="row">
          {children}
          <Action needs={[idle, () => isInUse && 'It is in use.']} run={remove}>
            Delete
          </Action>
        </div>
      </td>
    </tr>
  );
}

/** Every row is redrawn with each status, so a long list is shown a page at a time. */
function Table({ name, rows }: { name: string; rows: ComponentChildren[] }) {
  const shown = useSignal(PAGE_ROWS);
  if (rows.length === 0) return <p class="reason">There are none yet.</p>;
  return (
    <>
      <table aria-label={name}>
        <tbody>{rows.slice(0, shown.value)}</tbody>
      </table>
      {rows.length > shown.value && (
        <Action needs={[]} run={() => (shown.value += PAGE_ROWS)}>
          {`Show more of ${rows.length}`}
        </Action>
      )}
    </>
  );
}

export function CalibrationPanel() {
  const inUse = status.value?.calibration;
  const rows = lists.calibration.value.map((entry) => {
    const { id, modes, delayFrames, deadActuators, lacks } = entry;
    const facts = [
      modes !== null && `${modes} modes`,
      delayFrames !== null && `delay ${delayFrames}`,
      deadActuators.length > 0 && `${deadActuators.length} dead`,
    ];
    return (
      <Entry key={id} kind="calibration" entry={entry} isInUse={id === inUse} facts={facts}>
        <Action
          needs={[open, () => lacks.length > 0 && `It lacks ${lacks.join(', ')}.`]}
          run={() => call('calibration.apply', { id })}
        >
          Apply
        </Action>
        <Download kind="calibrations" id={id} format="fits">
          Download
        </Download>
      </Entry>
    );
  });
  return (
    <>
      <Group title="Calibration" needs={[open, armed]}>
        <Action kind="primary" needs={[open, armed]} run={() => call('calibration.run')}>
          Calibrate
        </Action>
        <Action needs={[open, armed, calibrated]} run={() => call('calibration.run', { steps: ['reference'] })}>
          New reference
        </Action>
        <Upload kind="calibrations" label="Upload" />
      </Group>
      <Table name="Calibrations" rows={rows} />
    </>
  );
}

export function PolicyPanel() {
  const now = status.value;
  const isLearning = settings.value?.training.enabled;
  const canBootstrap: Condition[] = [open, armed, calibrated];
  const rows = lists.policy.value.map((entry) => {
    const { id, origin, parent, scores } = entry;
    const facts = [
      origin,
      parent && `from ${parent.slice(0, 6)}`,
      scores && (scores.strehl === null ? `${scores.residualNm.toFixed(0)} nm` : `Strehl ${scores.strehl.toFixed(2)}`),
    ];
    return (
      <Entry key={id} kind="policy" entry={entry} isInUse={id === now?.policy} facts={facts}>
        <Action needs={[idle, calibrated]} run={() => call('policy.activate', { id })}>
          Activate
        </Action>
        <Download kind="policies" id={id} format="safetensors">
          Download
        </Download>
        <Download kind="policies" id={id} format="onnx">
          ONNX
        </Download>
      </Entry>
    );
  });
  return (
    <>
      <Group title="New policy" needs={canBootstrap}>
        <Action kind="primary" needs={canBootstrap} run={() => call('bootstrap.run')}>
          Bootstrap
        </Action>
        <Upload kind="policies" label="Upload" />
      </Group>
      <Group title="Live policy">
        <Action pressed={isLearning} needs={[idle]} run={() => call(isLearning ? 'trainer.stop' : 'trainer.start')}>
          Learn
        </Action>
        <Action
          pressed={now?.pinned}
          needs={[idle, hasPolicy]}
          run={() => call(now?.pinned ? 'policy.unpin' : 'policy.pin')}
        >
          Pin
        </Action>
        <Action needs={[idle, hasPolicy]} run={() => call('policy.rollback')}>
          Roll back
        </Action>
      </Group>
      {now?.policy && !lists.policy.value.some(({ id }) => id === now.policy) && (
        <p class="reason">The live one, {now.policy}, is not stored yet; Pin stores it.</p>
      )}
      <Table name="Policies" rows={rows} />
    </>
  );
}

export function RecordingPanel() {
  const running = status.value?.recording;
  const rows = lists.recording.value.map((entry) => {
    const { id, frames, bytes, lost, ending } = entry;
    const facts = ending
      ? [`${frames} frames`, `${(bytes / 2 ** 20).toFixed(0)} MiB`, lost > 0 && `${lost} lost`, ending]
      : ['under way'];
    return (
      <Entry key={id} kind="recording" entry={entry} isInUse={id === running?.id} facts={facts}>
        <Download kind="recordings" id={id} format="fits">
          FITS
        </Download>
        <Download kind="recordings" id={id} format="aot">
          AOT
        </Download>
      </Entry>
    );
  });
  return (
    <>
      <Group title="Recording of every stream" needs={[inControl]}>
        <Action kind="primary" needs={[inControl]} run={() => call(running ? 'recording.stop' : 'recording.start')}>
          {running ? 'Stop recording' : 'Start recording'}
        </Action>
        {running && (
          <output>
            {running.frames} frames, {running.lost} lost
          </output>
        )}
      </Group>
      <Table name="Recordings" rows={rows} />
    </>
  );
}

export function AlarmPanel() {
  const rows = lists.alarm.value.map(({ time, message }) => (
    <tr>
      <td>
        {message}
        <p>{clock(time)}</p>
      </td>
    </tr>
  ));
  return <Table name="Alarms" rows={rows} />;
}
