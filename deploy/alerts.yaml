# Prometheus alert rules for Tailwater. Replicas of a pipeline report the same figures, so each rule folds them into one.
groups:
  - name: tailwater
    rules:
      - alert: TailwaterDown
        # It remembers a pipeline for a day, so that it also fires when the targets themselves have gone.
        expr: |
          max without (instance, pod) (max_over_time(tailwater_leader[1d]))
            unless max without (instance, pod) (tailwater_leader) == 1
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: "No process runs {{ $labels.pipeline }}. Start it before the source's log runs out or fills its disk."

      - alert: TailwaterAbsent
        expr: absent(tailwater_leader)
        for: 15m
        labels: {severity: critical}
        annotations:
          summary: "No Tailwater process is being scraped."

      - alert: TailwaterStateUnreachable
        expr: tailwater_state_up == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "A process of {{ $labels.pipeline }} cannot read its state."

      - alert: TailwaterSourceUnreadable
        expr: max without (instance, pod) (tailwater_source_up) == 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.pipeline }} is not reading the source's log. `tailwater status` says why."

      - alert: TailwaterLogRunningOut
        expr: min without (instance, pod) (tailwater_log_headroom_ratio) < 0.25
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "The source is about to discard log that {{ $labels.pipeline }} needs. Raise its retention."

      - alert: TailwaterTableStopped
        expr: max without (instance, pod) (tailwater_table_status{status=~"halted|failed"})
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.schema }}.{{ $labels.table }} is {{ $labels.status }}. `tailwater status` says why."

      - alert: TailwaterTableLate
        expr: max without (instance, pod) (tailwater_table_lag_seconds > tailwater_table_lag_limit_seconds)
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.schema }}.{{ $labels.table }} is further behind than lag_alert allows."

      - alert: TailwaterSpoolFilling
        expr: max without (instance, pod) (tailwater_table_spool_bytes / ignoring (schema, table) group_left tailwater_spool_limit_bytes) > 0.8
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The spool of {{ $labels.schema }}.{{ $labels.table }} nears state.spool_limit, past which the table is copied again."

      - alert: TailwaterChangesWaiting
        expr: max without (instance, pod) (tailwater_table_changes_waiting) > 0
        for: 1d
        labels: {severity: info}
        annotations:
          summary: "A schema change of {{ $labels.schema }}.{{ $labels.table }} has waited a day. See `tailwater changes list`."
