# For `promtool test rules`. Each rule has a series that trips it and a near one that does not.
rule_files: [../../../deploy/alerts.yaml]
tests:
  - interval: 1m
    input_series:
      - {series: 'up{job="kudu-gateway",instance="dead"}', values: 1 0x30}
      - {series: 'up{job="kudu-gateway",instance="restarted"}', values: 1x18 0 0 1x10}
      - {series: 'up{job="other",instance="dead"}', values: 0x30}
      - {series: 'gateway_ready{instance="alone"}', values: 1 0x30}
      - {series: 'gateway_ready{instance="electing"}', values: 1x19 0 1x10}
      - {series: 'gateway_stream_stalled{instance="a",stream="stuck"}', values: 1x10 0x20}
      - {series: 'gateway_stream_stalled{instance="b",stream="stuck"}', values: 0x10 1x20}
      - {series: 'gateway_stream_stalled{instance="a",stream="blip"}', values: 0x17 1x2 0x10}
      - {series: 'gateway_oldest_record_age_seconds{stream="stuck"}', values: 0+60x30}
      - {series: 'gateway_oldest_record_age_seconds{stream="busy"}', values: 200x30}
      - {series: 'gateway_stream_finding{stream="held",code="order_gap",severity="error"}', values: 1x30}
      - {series: 'gateway_stream_finding{stream="rested",code="paused",severity="warning"}', values: 1x30}
      - {series: 'gateway_refused_writes_total{stream="locked",status="401"}', values: 0x17 1x12}
      - {series: 'gateway_refused_writes_total{stream="mended",status="404"}', values: 0x5 9x24}
      - {series: 'gateway_refused_writes_total{stream="busy",status="503"}', values: 0+1x30}
      - {series: 'gateway_kafka_lag_records{stream="behind",topic="t"}', values: 20000+10x30}
      - {series: 'gateway_kafka_lag_records{stream="gaining",topic="t"}', values: 900000-1000x30}
      - {series: 'gateway_kafka_lag_records{stream="near",topic="t"}', values: 9000x30}
      - {series: 'gateway_disk_low{instance="low"}', values: 1x30}
      - {series: 'gateway_disk_used_bytes{instance="filling"}', values: 61x30}
      - {series: 'gateway_disk_limit_bytes{instance="filling"}', values: 100x30}
      - {series: 'gateway_disk_used_bytes{instance="roomy"}', values: 59x30}
      - {series: 'gateway_disk_limit_bytes{instance="roomy"}', values: 100x30}
      - {series: 'gateway_records_total{stream="bad",outcome="written"}', values: 0+980x30}
      - {series: 'gateway_records_total{stream="bad",outcome="failed"}', values: 0+20x30}
      - {series: 'gateway_records_total{stream="good",outcome="written"}', values: 0+995x30}
      - {series: 'gateway_records_total{stream="good",outcome="failed"}', values: 0+5x30}
      - {series: 'gateway_records_total{stream="good",outcome="unconfirmed"}', values: 0x30}
      - {series: 'gateway_records_total{stream="doubt",outcome="unconfirmed"}', values: 0x10 1x20}
      - {series: 'gateway_request_duration_seconds_count{job="full",route="POST /v1/streams/:stream/records",status="200"}', values: 0+90x30}
      - {series: 'gateway_request_duration_seconds_count{job="full",route="POST /v1/streams/:stream/records",status="503"}', values: 0+10x30}
      - {series: 'gateway_request_duration_seconds_count{job="fine",route="POST /v1/streams/:stream/records",status="200"}', values: 0+90x30}
      - {series: 'gateway_request_duration_seconds_count{job="fine",route="GET /readyz",status="503"}', values: 0+90x30}
      - {series: 'gateway_elections_total{group="partition-1"}', values: 0+1x30}
      - {series: 'gateway_elections_total{group="control"}', values: 1x10 4x20}
      - {series: 'gateway_kudu_retries_total{reason="busy"}', values: 0+120x30}
      - {series: 'gateway_kudu_retries_total{reason="not_leader"}', values: 0+5x30}
    promql_expr_test:
      - {expr: 'ALERTS{alertstate="firing"}', eval_time: 2m, exp_samples: []}
      - expr: count without (alertstate, severity) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples:
          - {value: 1, labels: '{alertname="GatewayDown",job="kudu-gateway",instance="dead"}'}
          - {value: 1, labels: '{alertname="GatewayNotReady",instance="alone"}'}
          - {value: 1, labels: '{alertname="GatewayStreamStalled",stream="stuck"}'}
          - {value: 1, labels: '{alertname="GatewayQueueOld",stream="stuck"}'}
          - {value: 1, labels: '{alertname="GatewayDiskLow",instance="low"}'}
          - {value: 1, labels: '{alertname="GatewayDiskLow",instance="filling"}'}
          - {value: 1, labels: '{alertname="GatewayRecordsFailing",stream="bad"}'}
          - {value: 1, labels: '{alertname="GatewayRecordsUnconfirmed",stream="doubt"}'}
          - {value: 1, labels: '{alertname="GatewayRefusingWrites",job="full"}'}
          - {value: 1, labels: '{alertname="GatewayElectionsFrequent",group="partition-1"}'}
          - {value: 1, labels: '{alertname="GatewayKuduRetrying",reason="busy"}'}
          - {value: 1, labels: '{alertname="GatewayStreamUnhealthy",stream="held",code="order_gap"}'}
          - {value: 1, labels: '{alertname="GatewayWritesDropped",stream="locked",status="401"}'}
          - {value: 1, labels: '{alertname="GatewayKafkaBehind",stream="behind"}'}
