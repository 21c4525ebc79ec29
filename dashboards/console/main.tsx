import { signal } from '@preact/signals';
import { render } from 'preact';
import { Banner, Header } from './header.js';
import { isStale, notice, settings, start } from './link.js';
import { LoopPanel } from './loop-panel.js';
import { Picture } from './picture.js';
import { ContrastPlot, LatencyPlot, LossPlot, ModePlot, StrehlPlot } from './plots.js';
import { AlarmPanel, CalibrationPanel, PolicyPanel, RecordingPanel } from './store-panels.js';

const PANELS = {
  Loop: LoopPanel,
  Calibrations: CalibrationPanel,
  Policies: PolicyPanel,
  Recordings: RecordingPanel,
  Alarms: AlarmPanel,
};
const shown = signal<keyof typeof PANELS>('Loop');

function Sidebar() {
  const Panel = PANELS[shown.value];
  return (
    <aside class="card">
      <nav aria-label="Controls">
        {(Object.keys(PANELS) as (keyof typeof PANELS)[]).map((name) => (
          <button type="button" aria-current={name === shown.value} onClick={() => (shown.value = name)}>
            {name}
          </button>
        ))}
      </nav>
      <div class="panel">
        <Panel />
      </div>
      {notice.value && (
        <div role="status" class={`notice ${notice.value.isFailure ? 'bad' : ''}`}>
          <span>{notice.value.text}</span>
          <button type="button" aria-label="Dismiss" onClick={() => (notice.value = undefined)}>
            ×
          </button>
        </div>
      )}
    </aside>
  );
}

function Displays() {
  const unitNm = settings.value?.mirror.unitNm;
  const isReconstructed = settings.value?.hardware.delivers === 'reconstructed';
  return (
    <main>
      <Picture
        title="Sensor"
        stream="sensor"
        {...(isReconstructed ? { scale: 'signed', unit: 'nm', factor: unitNm } : { scale: 'level', unit: 'counts' })}
      />
      <Picture title="Residual" stream="observation" scale="signed" unit="nm" factor={unitNm} />
      <Picture title="Mirror" stream="command" scale="signed" unit="nm" factor={unitNm} />
      <Picture title="Star" stream="psf" scale="logarithmic" unit="log₁₀ of ideal peak" />
      <StrehlPlot />
      <LatencyPlot />
      <ModePlot />
      <ContrastPlot />
      <LossPlot />
    </main>
  );
}

const Console = () => (
  <div class={`console ${isStale.value ? 'stale' : ''}`}>
    <Header />
    <Banner />
    <Displays />
    <Sidebar />
  </div>
);

start();
render(<Console />, document.body);
