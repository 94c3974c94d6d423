rule_files: [../alerts.yaml]
evaluation_interval: 1m
tests:
  - name: a takeover is quiet, and the death of the last replica is not
    interval: 1m
    input_series:
      - {series: 'tailwater_leader{pipeline="shop",instance="a"}', values: 1x4 stale}
      - {series: 'tailwater_leader{pipeline="shop",instance="b"}', values: 0x5 1x9 stale}
      - {series: 'tailwater_leader{pipeline="crm",instance="c"}', values: 1x40 stale}
    promql_expr_test:
      - {expr: 'ALERTS{alertstate="firing"}', eval_time: 12m, exp_samples: []}
      - expr: count by (alertname, pipeline) (ALERTS{alertstate="firing"})
        eval_time: 35m
        exp_samples: [{labels: '{alertname="TailwaterDown",pipeline="shop"}', value: 1}]
    alert_rule_test:
      - alertname: TailwaterAbsent
        eval_time: 60m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: No Tailwater process is being scraped.}

  - name: each fault fires once for two replicas, and what is healthy does not
    interval: 1m
    input_series:
      - {series: 'tailwater_leader{pipeline="shop",instance="a"}', values: 1x1500}
      - {series: 'tailwater_leader{pipeline="shop",instance="b"}', values: 0x1500}
      - {series: 'tailwater_state_up{pipeline="shop",instance="a"}', values: 1x30}
      - {series: 'tailwater_state_up{pipeline="shop",instance="b"}', values: 1x9 0x20}
      - {series: 'tailwater_source_up{pipeline="shop",instance="a"}', values: 1x9 0x20}
      - {series: 'tailwater_log_headroom_ratio{pipeline="shop",instance="a"}', values: 1x9 0.2x20}
      - {series: 'tailwater_spool_limit_bytes{pipeline="shop",instance="a"}', values: 100x30}
      - {series: 'tailwater_table_spool_bytes{pipeline="shop",instance="a",schema="s",table="t"}', values: 50x9 90x20}
      - {series: 'tailwater_table_status{pipeline="shop",instance="a",schema="s",table="t",status="halted"}', values: _x10 1x20}
      - {series: 'tailwater_table_status{pipeline="shop",instance="b",schema="s",table="t",status="halted"}', values: _x10 1x20}
      - {series: 'tailwater_table_status{pipeline="shop",instance="a",schema="s",table="held",status="paused"}', values: 1x30}
      - {series: 'tailwater_table_lag_seconds{pipeline="shop",instance="a",schema="s",table="held"}', values: 9999x30}
      - {series: 'tailwater_table_lag_seconds{pipeline="shop",instance="a",schema="s",table="slow"}', values: 0+60x30}
      - {series: 'tailwater_table_lag_limit_seconds{pipeline="shop",instance="a",schema="s",table="slow"}', values: 920x30}
      - {series: 'tailwater_table_changes_waiting{pipeline="shop",instance="a",schema="s",table="t"}', values: 1x1500}
    promql_expr_test:
      - {expr: 'ALERTS{alertstate="firing"}', eval_time: 9m, exp_samples: []}
      - expr: count by (alertname, table) (ALERTS{alertstate="firing"})
        eval_time: 28m
        exp_samples:
          - {labels: '{alertname="TailwaterStateUnreachable"}', value: 1}
          - {labels: '{alertname="TailwaterSourceUnreadable"}', value: 1}
          - {labels: '{alertname="TailwaterLogRunningOut"}', value: 1}
          - {labels: '{alertname="TailwaterSpoolFilling",table="t"}', value: 1}
          - {labels: '{alertname="TailwaterTableStopped",table="t"}', value: 1}
          - {labels: '{alertname="TailwaterTableLate",table="slow"}', value: 1}
      - expr: count by (alertname, table) (ALERTS{alertstate="firing"})
        eval_time: 1450m
        exp_samples: [{labels: '{alertname="TailwaterChangesWaiting",table="t"}', value: 1}]
