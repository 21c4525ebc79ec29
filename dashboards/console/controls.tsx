// Controls that say why they are unavailable. They stay focusable, so that a keyboard reaches the reason too.
import type { ComponentChildren } from 'preact';
import { useState } from 'preact/hooks';
import type { FileKind, Format, UploadKind } from '../../src/protocol/index.js';
import { type Condition, hasToken, whyNot } from './conditions.js';
import { attempt, call, notice, settings } from './link.js';

interface ActionProps {
  needs: Condition[];
  run: () => unknown;
  children: ComponentChildren;
  kind?: 'primary' | 'danger';
  pressed?: boolean;
}

const refuse = (text: string): void => void (notice.value = { text, isFailure: false });

export function Action({ needs, run, children, kind, pressed }: ActionProps) {
  const reason = whyNot(needs);
  return (
    <button
      type="button"
      class={kind}
      aria-disabled={reason !== undefined}
      aria-pressed={pressed}
      title={reason}
      onClick={() => (reason ? refuse(reason) : run())}
    >
      {children}
    </button>
  );
}

export function Group({
  title,
  needs = [],
  children,
}: {
  title: string;
  needs?: Condition[];
  children: ComponentChildren;
}) {
  const reason = whyNot(needs);
  return (
    <section class="group" aria-label={title}>
      <h3>{title}</h3>
      <div class="row">{children}</div>
      {reason && <p class="reason">{reason}</p>}
    </section>
  );
}

interface FieldProps {
  label: string;
  value: string;
  needs: Condition[];
  commit: (text: string) => Promise<unknown>;
  /** Only for what is harmless. Otherwise nothing is sent without Enter. */
  commitsOnLeaving?: boolean;
}

/** It follows the server, except while something is being typed. */
export function Field({ label, value, needs, commit, commitsOnLeaving }: FieldProps) {
  const reason = whyNot(needs);
  const [draft, setDraft] = useState<string>();
  const end = (isSent: boolean): void => {
    if (isSent && draft !== undefined) void commit(draft);
    setDraft(undefined);
  };
  return (
    <input
      value={draft ?? value}
      aria-label={label}
      placeholder={label}
      readOnly={reason !== undefined}
      title={reason ?? 'Enter sends it'}
      onClick={() => reason && refuse(reason)}
      onInput={({ currentTarget }) => setDraft(currentTarget.value)}
      onKeyDown={({ key }) => (key === 'Enter' || key === 'Escape') && end(key === 'Enter')}
      onBlur={() => end(commitsOnLeaving === true)}
    />
  );
}

export function Setting({ path, label, needs }: { path: string; label: string; needs: Condition[] }) {
  const value = path.split('.').reduce<unknown>((section, name) => Reflect.get(section ?? {}, name), settings.value) as
    number | undefined;
  // What is no number goes as text, for the server to name.
  const commit = (text: string) =>
    call('config.set', { path, value: text.trim() && Number.isFinite(Number(text)) ? Number(text) : text });
  return (
    <label class="setting">
      {label}
      <Field label={label} value={String(value ?? '')} needs={needs} commit={commit} />
    </label>
  );
}

export function Upload({ kind, label }: { kind: UploadKind; label: string }) {
  const choose = (): void => {
    const input = Object.assign(document.createElement('input'), { type: 'file' });
    input.addEventListener('change', () => {
      const [file] = input.files!;
      void attempt(async (client) => client.upload(kind, new Uint8Array(await file.arrayBuffer())));
    });
    input.click();
  };
  return (
    <Action needs={[hasToken]} run={choose}>
      {label}
    </Action>
  );
}

export function Download<Kind extends FileKind>({
  kind,
  id,
  format,
  children,
}: {
  kind: Kind;
  id: string;
  format: Format<Kind>;
  children: string;
}) {
  const save = () =>
    attempt(async (client) => {
      const href = URL.createObjectURL(await (await client.download(kind, id, format)).blob());
      Object.assign(document.createElement('a'), {
        href,
        download: `${id}.${format === 'aot' ? 'aot.fits' : format}`,
      }).click();
      URL.revokeObjectURL(href);
    });
  return (
    <Action needs={[]} run={save}>
      {children}
    </Action>
  );
}
