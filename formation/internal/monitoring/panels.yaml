# A panel with no legend is a table.
- title: Owners by state
  query: sum by (controller, state) (formation_owners{JOB})
  legend: "{{controller}}: {{state}}"
  unit: none
- title: Owners that are not ready
  query: max by (controller, namespace, name, state, reason) (formation_owner_state{JOB, state!="Ready"})
  unit: none
- title: Writes
  query: sum by (kind, action) (rate(formation_writes_total{JOB}[5m]))
  legend: "{{action}} {{kind}}"
  unit: ops
- title: Failed writes
  query: sum by (kind, reason) (rate(formation_write_failures_total{JOB}[5m]))
  legend: "{{kind}}: {{reason}}"
  unit: ops
- title: Time of a pass, at the 99th percentile
  query: histogram_quantile(0.99, sum by (controller, le) (rate(formation_pass_duration_seconds_bucket{JOB}[5m])))
  legend: "{{controller}}"
  unit: s
- title: Owners that wait for a worker
  query: sum by (controller) (workqueue_depth{JOB})
  legend: "{{controller}}"
  unit: none
- title: CPU
  query: sum by (pod) (rate(process_cpu_seconds_total{JOB}[5m]))
  legend: "{{pod}}"
  unit: none
- title: Memory
  query: sum by (pod) (process_resident_memory_bytes{JOB})
  legend: "{{pod}}"
  unit: bytes
