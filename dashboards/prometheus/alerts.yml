groups:
  - name: pclb
    rules:
      - alert: PclbDown
        expr: up{job="pclb"} == 0
        for: 10s
        labels: { severity: critical }
        annotations:
          summary: The server does not answer. The mirror may have kept its last command.
      - alert: PclbNoFrames
        expr: increase(pclb_frames_total[5s]) == 0
        for: 2s
        labels: { severity: critical }
        annotations:
          summary: No frames come from the camera.
      - alert: PclbTripped
        expr: pclb_loop_tripped == 1
        labels: { severity: critical }
        annotations:
          summary: The loop has tripped, and waits for a reset.
      - alert: PclbMissingFrames
        expr: rate(pclb_frames_missed_total[1m]) / rate(pclb_frames_total[1m]) > 0.005 and pclb_loop_closed == 1
        for: 1m
        labels: { severity: warning }
        annotations:
          summary: The closed loop misses over 0.5% of its frames.
      - alert: PclbSlow
        expr: histogram_quantile(0.99, rate(pclb_loop_latency_seconds_bucket[1m])) > pclb_frame_period_seconds and pclb_loop_closed == 1
        for: 1m
        labels: { severity: warning }
        annotations:
          summary: The 99th percentile of the latency is over the frame period.
      - alert: PclbLowStrehl
        expr: pclb_strehl_ratio < 0.3 and pclb_loop_closed == 1
        for: 30s
        labels: { severity: warning }
        annotations:
          summary: The loop is closed, but the Strehl ratio is under 0.3.
      - alert: PclbLosingLock
        expr: increase(pclb_reacquisitions_total[1m]) > 5
        labels: { severity: warning }
        annotations:
          summary: Lock was lost more than five times in a minute.
      - alert: PclbTrainerStalled
        expr: increase(pclb_training_update_seconds_count[5m]) == 0 and pclb_training_running == 1
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: The trainer should be at work, but has finished no update in ten minutes.
      - alert: PclbTrainerStarved
        expr: pclb_training_starved == 1
        for: 1m
        labels: { severity: warning }
        annotations:
          summary: The host is so busy that the trainer gets next to no processor time.
      - alert: PclbLosingRecords
        expr: increase(pclb_records_lost_total[1m]) > 0
        labels: { severity: warning }
        annotations:
          summary: The disk is too slow for the recording.
