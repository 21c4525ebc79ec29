import { useMemo, useRef } from 'preact/hooks';
import uPlot from 'uplot';
import { Chart, COLOURS } from './chart.js';
import { events, HISTORY_S, isOld, nowMs, samples, settings, views } from './link.js';

const MODE_SMOOTHING = 0.1;
const LATENCY_BINS = 50;
const LATENCY_BUDGETS = 1.25;
const GAP_S = 2;

const LOGARITHMIC: uPlot.Scale = {
  distr: 3,
  range: (_, low, high) =>
    low && high
      ? [
          10 ** Math.floor(Math.log10(low)),
          10 ** Math.max(Math.floor(Math.log10(low)) + 1, Math.ceil(Math.log10(high))),
        ]
      : [1, 10],
};
const PAST: uPlot.Scale = { range: [-HISTORY_S, 0] };
const ago = ({ atS }: { atS: number }): number => atS - nowMs.value / 1000;
const positive = (value: number): number | null => (value > 0 ? value : null);

function swapMarks() {
  return events.value.flatMap((entry) => {
    if (entry.event.kind !== 'policy') return [];
    return {
      x: ago(entry),
      ...(entry.event.rolledBack ? { colour: COLOURS.bad, share: 1 } : { colour: COLOURS.faint, share: 0.06 }),
    };
  });
}

export function StrehlPlot() {
  const strehls = samples.value.map(({ atS, status }, index, all) =>
    atS - all[Math.max(0, index - 1)].atS > GAP_S ? null : status.strehl,
  );
  return (
    <Chart
      wide
      title="Strehl ratio"
      unit="by seconds ago; grey ticks are swaps, red lines rollbacks"
      data={[samples.value.map(ago), strehls]}
      series={[{ stroke: COLOURS.first }]}
      scales={{ x: PAST, y: { range: [0, 1] } }}
      marks={swapMarks()}
    />
  );
}

export function LossPlot() {
  const updates = events.value.flatMap((entry) =>
    entry.event.kind === 'update' ? { x: ago(entry), ...entry.event } : [],
  );
  const data: uPlot.AlignedData = [
    updates.map(({ x }) => x),
    updates.map(({ dynamicsLoss }) => dynamicsLoss),
    updates.map(({ policyLoss }) => policyLoss),
  ];
  return (
    <Chart
      title="Losses"
      unit="by seconds ago"
      data={data}
      series={[
        { label: 'dynamics', stroke: COLOURS.first, points: { show: true, size: 2 } },
        { label: 'policy', stroke: COLOURS.second, points: { show: true, size: 2 } },
      ]}
      scales={{ x: PAST, y: { range: (_, low, high) => uPlot.rangeNum(low ?? 0, high ?? 1, 0.1, true) } }}
      marks={swapMarks()}
    />
  );
}

export function ModePlot() {
  const view = views.coefficients.value;
  const variances = useRef<number[]>([]);
  const rmsNm = useMemo(() => {
    variances.current = Array.from(
      view?.values ?? [],
      (value, mode) => MODE_SMOOTHING * value ** 2 + (1 - MODE_SMOOTHING) * (variances.current[mode] || value ** 2),
    );
    return variances.current.map((variance) => positive(Math.sqrt(variance) * (settings.peek()?.mirror.unitNm ?? NaN)));
  }, [view]);
  return (
    <Chart
      title="Residual by mode"
      isOld={isOld('coefficients')}
      unit="nm rms"
      data={[rmsNm.map((_, mode) => mode), rmsNm]}
      series={[{ stroke: COLOURS.first, width: 1 }]}
      scales={{ y: LOGARITHMIC }}
    />
  );
}

export function LatencyPlot() {
  const budgetUs = 1e6 / (settings.value?.bench.frameRateHz ?? 1000);
  const binUs = (LATENCY_BUDGETS * budgetUs) / LATENCY_BINS;
  const counts = Array.from({ length: LATENCY_BINS }, () => 0);
  for (const latencyUs of views.latency.value?.values ?? [])
    counts[Math.min(LATENCY_BINS - 1, Math.floor(latencyUs / binUs))]++;
  const bars: uPlot.Series = { fill: COLOURS.first, width: 0, paths: uPlot.paths.bars!({ size: [0.8] }) };
  const scales: uPlot.Scales = {
    y: { distr: 3, range: (_, __, high) => [0.5, 10 ** Math.ceil(Math.log10(Math.max(10, high)))] },
  };
  return (
    <Chart
      title="Latency"
      isOld={isOld('latency')}
      unit="last second's frames by µs"
      data={[
        counts.map((_, bin) => (bin + 0.5) * binUs),
        ...[false, true].map((isLast) =>
          counts.map((count, bin) => (isLast === (bin === LATENCY_BINS - 1) ? positive(count) : null)),
        ),
      ]}
      series={[bars, { ...bars, label: 'budget; off scale', fill: COLOURS.bad, stroke: COLOURS.bad }]}
      scales={scales}
      marks={[{ x: budgetUs, colour: COLOURS.bad, share: 1 }]}
    />
  );
}

export function ContrastPlot() {
  const { values = [], shape = [3, 0] } = views.contrast.value ?? {};
  const [separations, direct, behind] = [0, 1, 2].map((row) =>
    Array.from(values.slice(row * shape[1], (row + 1) * shape[1])),
  );
  // An ideal coronagraph leaves nothing on the axis, which would stretch the scale.
  const data: uPlot.AlignedData = [
    separations,
    direct.map(positive),
    behind.map((value, ring) => (ring > 0 && value > 1e-9 ? value : null)),
  ];
  return (
    <Chart
      title="Contrast"
      isOld={isOld('contrast')}
      unit="by λ/D"
      data={data}
      series={[
        { label: 'raw', stroke: COLOURS.first },
        { label: 'coronagraph', stroke: COLOURS.second },
      ]}
      scales={{ y: LOGARITHMIC }}
    />
  );
}
