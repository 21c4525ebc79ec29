// The two dashboards. `npx vitest run docs --update` writes their JSON anew.
import { BigValueColorMode } from '@grafana/grafana-foundation-sdk/common';
import {
  DashboardBuilder,
  DashboardCursorSync,
  DatasourceVariableBuilder,
  MappingType,
  QueryVariableBuilder,
  VariableRefresh,
} from '@grafana/grafana-foundation-sdk/dashboard';
import { PanelBuilder as Heatmap, YAxisConfigBuilder } from '@grafana/grafana-foundation-sdk/heatmap';
import { DataqueryBuilder, PromQueryFormat } from '@grafana/grafana-foundation-sdk/prometheus';
import { PanelBuilder as Stat } from '@grafana/grafana-foundation-sdk/stat';
import { PanelBuilder as TimeSeries } from '@grafana/grafana-foundation-sdk/timeseries';

const SOURCE = { type: 'prometheus', uid: '${source}' };

const now = (metric: string): string => `pclb_${metric}{instance="$instance"}`;
const rate = (metric: string): string => `rate(${now(metric)}[$__rate_interval])`;
const perMinute = (metric: string): string => `60 * ${rate(metric)}`;
const quantile = (share: number, metric: string): string => `histogram_quantile(${share}, ${rate(`${metric}_bucket`)})`;
const quantiles = (metric: string): Record<string, string> => ({
  p50: quantile(0.5, metric),
  p99: quantile(0.99, metric),
  'p99.9': quantile(0.999, metric),
});
const ofFrames = (metric: string): string => `${rate(metric)} / ${rate('frames_total')}`;

const query = (expression: string, legend: string, index = 0): DataqueryBuilder =>
  new DataqueryBuilder()
    .expr(expression)
    .legendFormat(legend)
    .refId(String.fromCodePoint(65 + index));

const stat = (title: string, unit: string, expression: string): Stat =>
  new Stat()
    .title(title)
    .datasource(SOURCE)
    .unit(unit)
    .span(6)
    .height(4)
    .noValue('no data')
    // The default colours by thresholds: green up to 80, whatever the unit.
    .colorMode(BigValueColorMode.None)
    .withTarget(query(expression, title).instant());

const plot = (title: string, unit: string, lines: Record<string, string>): TimeSeries =>
  new TimeSeries()
    .title(title)
    .datasource(SOURCE)
    .unit(unit)
    .span(8)
    .height(8)
    .targets(Object.entries(lines).map(([legend, expression], index) => query(expression, legend, index)));

const state = (): Stat =>
  stat('Loop', 'none', `${now('loop_closed')} + 2 * ${now('loop_tripped')}`).mappings([
    {
      type: MappingType.ValueToText,
      options: {
        0: { text: 'open', color: 'text' },
        1: { text: 'closed', color: 'green' },
        2: { text: 'tripped', color: 'red' },
      },
    },
  ]);

function dashboard(uid: string, title: string, panels: (Stat | TimeSeries | Heatmap)[]): DashboardBuilder {
  const instances = new QueryVariableBuilder('instance')
    .label('Server')
    .datasource(SOURCE)
    .query('label_values(pclb_loop_closed, instance)')
    .refresh(VariableRefresh.OnTimeRangeChanged);
  const empty = new DashboardBuilder(title)
    .uid(uid)
    .tags(['pclb'])
    .refresh('5s')
    .time({ from: 'now-15m', to: 'now' })
    .tooltip(DashboardCursorSync.Crosshair)
    .withVariable(new DatasourceVariableBuilder('source').label('Source').type('prometheus'))
    .withVariable(instances);
  return panels.reduce((built, panel, index) => built.withPanel(panel.id(index + 1)), empty);
}

const timing = dashboard('pclb-timing', 'pclb: loop timing', [
  state(),
  stat('Latency p99.9', 's', quantile(0.999, 'loop_latency_seconds')),
  stat('Missed frames', 'percentunit', ofFrames('frames_missed_total')).decimals(3),
  stat('Real-time factor', 'none', now('real_time_ratio')).decimals(3),
  plot('Latency, from frame to command', 's', {
    ...quantiles('loop_latency_seconds'),
    budget: now('frame_period_seconds'),
  }).min(0),
  new Heatmap()
    .title('Latency of every frame')
    .datasource(SOURCE)
    .span(8)
    .height(8)
    .calculate(false)
    .yAxis(new YAxisConfigBuilder().unit('s'))
    .withTarget(
      query(`sum by (le) (${rate('loop_latency_seconds_bucket')})`, '{{le}}').format(PromQueryFormat.Heatmap),
    ),
  plot('p99 by stage', 's', { '{{stage}}': quantile(0.99, 'loop_stage_seconds') }).min(0),
  plot('Jitter', 's', quantiles('loop_jitter_seconds')).min(0),
  plot('Missed frames', 'percentunit', {
    'dropped or late': ofFrames('frames_missed_total'),
    dropped: ofFrames('frames_dropped_total'),
    'never made': ofFrames('frames_slipped_total'),
  }).min(0),
  plot('Trips a minute', 'none', { '{{reason}}': perMinute('trips_total') }).min(0),
  plot('Garbage collection p99', 's', { '{{thread}}': quantile(0.99, 'gc_duration_seconds') }).min(0),
  plot('Memory', 'bytes', { resident: now('memory_bytes') }).min(0),
  plot('Clients, and records lost a minute', 'none', {
    clients: now('clients'),
    lost: perMinute('records_lost_total'),
  }).min(0),
]);

const learning = dashboard('pclb-learning', 'pclb: learning and optical quality', [
  state(),
  stat('Strehl ratio', 'none', now('strehl_ratio')).decimals(2),
  stat('Residual', 'suffix: nm', `1e9 * ${now('residual_meters')}`).decimals(0),
  stat('Online buffer', 'percentunit', now('training_buffer_ratio')),
  plot('Strehl ratio', 'none', { Strehl: now('strehl_ratio') })
    .min(0)
    .max(1),
  plot('Residual', 'suffix: nm', { rms: `1e9 * ${now('residual_meters')}` }).min(0),
  plot('Saturated actuators a frame', 'none', { mean: ofFrames('actuator_saturations_total') }).min(0),
  plot('Losses', 'none', { dynamics: now('training_dynamics_loss'), policy: now('training_policy_loss') }),
  plot('Time of an update', 's', {
    mean: `${rate('training_update_seconds_sum')} / ${rate('training_update_seconds_count')}`,
  }).min(0),
  plot("The trainer's share of the time that it asks for", 'percentunit', { share: now('training_cpu_ratio') }).min(0),
  plot('Policies and locks, a minute', 'none', {
    swapped: perMinute('policy_swaps_total'),
    refused: perMinute('policy_refusals_total'),
    'rolled back': perMinute('policy_rollbacks_total'),
    'lock lost': perMinute('reacquisitions_total'),
  }).min(0),
]);

export const dashboards = { timing: timing.build(), learning: learning.build() };
