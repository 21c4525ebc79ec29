# `promtool test rules alerts.test.yml`. Every rule must fire for the sick server, and none for the well one or the open one.
rule_files:
  - alerts.yml
evaluation_interval: 1s
tests:
  - interval: 1s
    input_series:
      - { series: 'up{instance="sick",job="pclb"}', values: 0x700 }
      - { series: 'up{instance="well",job="pclb"}', values: 1x700 }
      - { series: 'pclb_frames_total{instance="sick"}', values: 0+1000x680 680000x20 }
      - { series: 'pclb_frames_total{instance="well"}', values: 0+1000x700 }
      - { series: 'pclb_frames_missed_total{instance="sick"}', values: 0+6x700 }
      - { series: 'pclb_frames_missed_total{instance="well"}', values: 0+4x700 }
      - { series: 'pclb_loop_tripped{instance="sick"}', values: 0x650 1x50 }
      - { series: 'pclb_loop_tripped{instance="well"}', values: 0x700 }
      - { series: 'pclb_loop_closed{instance="sick"}', values: 1x700 }
      - { series: 'pclb_loop_closed{instance="well"}', values: 1x700 }
      - { series: 'pclb_frame_period_seconds{instance="sick"}', values: 0.001x700 }
      - { series: 'pclb_frame_period_seconds{instance="well"}', values: 0.001x700 }
      - { series: 'pclb_loop_latency_seconds_bucket{instance="sick",le="0.001"}', values: 0+980x700 }
      - { series: 'pclb_loop_latency_seconds_bucket{instance="well",le="0.001"}', values: 0+995x700 }
      - { series: 'pclb_loop_latency_seconds_bucket{instance="sick",le="0.002"}', values: 0+1000x700 }
      - { series: 'pclb_loop_latency_seconds_bucket{instance="well",le="0.002"}', values: 0+1000x700 }
      - { series: 'pclb_loop_latency_seconds_bucket{instance="sick",le="+Inf"}', values: 0+1000x700 }
      - { series: 'pclb_loop_latency_seconds_bucket{instance="well",le="+Inf"}', values: 0+1000x700 }
      - { series: 'pclb_strehl_ratio{instance="sick"}', values: 0.2x700 }
      - { series: 'pclb_strehl_ratio{instance="well"}', values: 0.8x300 0.1x20 0.8x380 }
      - { series: 'pclb_reacquisitions_total{instance="sick"}', values: 0+0.2x700 }
      - { series: 'pclb_reacquisitions_total{instance="well"}', values: 0+0.05x700 }
      - { series: 'pclb_training_running{instance="sick"}', values: 1x700 }
      - { series: 'pclb_training_running{instance="well"}', values: 1x700 }
      - { series: 'pclb_training_update_seconds_count{instance="sick"}', values: 5x700 }
      - { series: 'pclb_training_update_seconds_count{instance="well"}', values: 0+1x700 }
      - { series: 'pclb_training_starved{instance="sick"}', values: 1x700 }
      - { series: 'pclb_training_starved{instance="well"}', values: 0x300 1x20 0x380 }
      - { series: 'pclb_records_lost_total{instance="sick"}', values: 0x680 40x20 }
      - { series: 'pclb_records_lost_total{instance="well"}', values: 40x700 }
      - { series: 'pclb_loop_closed{instance="open"}', values: 0x700 }
      - { series: 'pclb_strehl_ratio{instance="open"}', values: 0.01x700 }
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing", instance="sick"})
        eval_time: 695s
        exp_samples:
          - { labels: '{alertname="PclbDown"}', value: 1 }
          - { labels: '{alertname="PclbNoFrames"}', value: 1 }
          - { labels: '{alertname="PclbTripped"}', value: 1 }
          - { labels: '{alertname="PclbMissingFrames"}', value: 1 }
          - { labels: '{alertname="PclbSlow"}', value: 1 }
          - { labels: '{alertname="PclbLowStrehl"}', value: 1 }
          - { labels: '{alertname="PclbLosingLock"}', value: 1 }
          - { labels: '{alertname="PclbTrainerStalled"}', value: 1 }
          - { labels: '{alertname="PclbTrainerStarved"}', value: 1 }
          - { labels: '{alertname="PclbLosingRecords"}', value: 1 }
      - expr: count_over_time(ALERTS{alertstate="firing", instance!="sick"}[700s])
        eval_time: 695s
        exp_samples: []
