- alert: OwnerStalled
  # Without the reason, so that a stall whose reason changes is one alert.
  expr: max by (job, controller, namespace, name) (formation_owner_state{JOB, state="Failed"})
  for: 10m
  labels: {severity: warning}
  annotations:
    summary: The OPERATOR operator needs help with {{ $labels.namespace }}/{{ $labels.name }}.
    description: The controller {{ $labels.controller }} has been stalled for 10 minutes. The owner's condition Stalled says why.
- alert: OwnerWaiting
  expr: max by (job, controller, namespace, name) (formation_owner_state{JOB, state="Waiting", reason!~"Paused|Frozen"})
  for: 1h
  labels: {severity: warning}
  annotations:
    summary: The OPERATOR operator has waited for an hour on {{ $labels.namespace }}/{{ $labels.name }}.
    description: The owner's condition Reconciling says what the controller {{ $labels.controller }} waits for.
- alert: OperatorDown
  expr: absent(up{JOB} == 1)
  for: 5m
  labels: {severity: critical, job: OPERATOR-metrics}
  annotations:
    summary: No replica of the OPERATOR operator can be scraped.
    description: Its workloads keep running, but nothing changes or repairs them. Check its pods, and that Prometheus may get /metrics.
- alert: OperatorHasNoLeader
  expr: max by (job) (leader_election_master_status{JOB}) == 0
  for: 5m
  labels: {severity: critical}
  annotations:
    summary: No replica of the OPERATOR operator holds its lease.
    description: Its pods run, but none does any work. Their logs say why.
- alert: OperatorWritesFail
  expr: sum by (job, controller, kind, reason) (rate(formation_write_failures_total{JOB}[5m])) > 0
  for: 15m
  labels: {severity: warning}
  annotations:
    summary: The OPERATOR operator cannot write a {{ $labels.kind }}.
    description: Writes of the controller {{ $labels.controller }} have failed for 15 minutes, with the reason {{ $labels.reason }}.
- alert: OperatorKeepsRepairing
  expr: sum by (job, controller, kind) (rate(formation_writes_total{JOB, action="Repair"}[10m])) > 0
  for: 30m
  labels: {severity: warning}
  annotations:
    summary: The OPERATOR operator keeps repairing a {{ $labels.kind }}.
    description: Something else undoes what the controller {{ $labels.controller }} writes. The owner's events name the fields.
