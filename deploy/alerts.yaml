# Prometheus alert rules. They expect the scrape job kudu-gateway. docs/operations.md says what to do.
groups:
  - name: kudu-gateway
    rules:
      - alert: GatewayDown
        expr: up{job="kudu-gateway"} == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: Node {{ $labels.instance }} does not answer. With one more down, writes may stop.

      - alert: GatewayNotReady
        expr: gateway_ready == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: Node {{ $labels.instance }} has no quorum or has not caught up. Run gateway cluster doctor.

      - alert: GatewayStreamStalled
        expr: max by (job, stream) (gateway_stream_stalled) == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Stream {{ $labels.stream }} cannot write. gateway stream show gives the reason.

      - alert: GatewayStreamUnhealthy
        expr: max by (job, stream, code) (gateway_stream_finding{severity="error"}) == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Records of stream {{ $labels.stream }} are refused or do not move ({{ $labels.code }}). Run gateway cluster doctor.

      - alert: GatewayWritesDropped
        expr: sum by (job, stream, status) (increase(gateway_refused_writes_total{status=~"401|403|404"}[5m])) > 0
        labels: {severity: critical}
        annotations:
          summary: Writes get a {{ $labels.status }}, after which shippers drop their batch. Check their tokens and stream names.

      - alert: GatewayKafkaBehind
        expr: >
          sum by (job, stream) (gateway_kafka_lag_records) > 10000
          and sum by (job, stream) (gateway_kafka_lag_records) >= sum by (job, stream) (gateway_kafka_lag_records offset 5m)
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Stream {{ $labels.stream }} is over 10,000 messages behind Kafka, and does not gain. See gateway stream show.

      - alert: GatewayQueueOld
        expr: max by (job, stream) (gateway_oldest_record_age_seconds) > 300
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Stream {{ $labels.stream }} has a record queued for over five minutes. It is paused, unflushed or behind.

      - alert: GatewayDiskLow
        expr: max_over_time(gateway_disk_low[2m]) == 1 or gateway_disk_used_bytes / gateway_disk_limit_bytes > 0.6
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Node {{ $labels.instance }} refuses records for lack of disk, or soon will. Run gateway cluster doctor.

      - alert: GatewayRecordsFailing
        expr: >
          sum by (job, stream) (rate(gateway_records_total{outcome="failed"}[5m]))
          / sum by (job, stream) (rate(gateway_records_total[5m])) > 0.01
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Over 1% of the records of stream {{ $labels.stream }} fail. See gateway dead-letters list.

      - alert: GatewayRecordsUnconfirmed
        expr: sum by (job, stream) (increase(gateway_records_total{outcome="unconfirmed"}[1h])) > 0
        labels: {severity: warning}
        annotations:
          summary: Kudu could not confirm records of stream {{ $labels.stream }}. Check the table before replaying them.

      - alert: GatewayRefusingWrites
        expr: >
          sum by (job) (rate(gateway_request_duration_seconds_count{route=~"POST .*/records",status="503"}[5m]))
          / sum by (job) (rate(gateway_request_duration_seconds_count{route=~"POST .*/records"}[5m])) > 0.05
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Over 5% of writes get a 503. A queue is full or there is no quorum.

      - alert: GatewayElectionsFrequent
        expr: sum by (job, group) (increase(gateway_elections_total[15m])) > 5
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Group {{ $labels.group }} keeps changing its leader. Check disks, CPU and the network.

      - alert: GatewayKuduRetrying
        expr: sum by (job, reason) (rate(gateway_kudu_retries_total[5m])) > 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Calls to Kudu keep being retried ({{ $labels.reason }}). Run kudu cluster ksck.
