rule_files: [rules.yaml]
tests:
- interval: 1m
  input_series:
  - series: 'formation_owner_state{job="widgets-metrics", controller="widget", namespace="shop", name="{{ \"db\" }}", state="Failed", reason="Invalid"}'
    values: 1x4 stale
  - series: 'formation_owner_state{job="widgets-metrics", controller="widget", namespace="shop", name="{{ \"db\" }}", state="Failed", reason="Forbidden"}'
    values: _x5 1x10
  - series: 'formation_owner_state{job="widgets-metrics", controller="widget", namespace="shop", name="fine", state="Ready", reason="Ready"}'
    values: 1x15
  - series: 'formation_owner_state{job="other", controller="widget", namespace="shop", name="db", state="Failed", reason="Invalid"}'
    values: 1x15
  alert_rule_test:
  - {alertname: OwnerStalled, eval_time: 9m}
  - alertname: OwnerStalled
    eval_time: 11m
    exp_alerts:
    - exp_labels: {job: widgets-metrics, severity: warning, controller: widget, namespace: shop, name: '{{ "db" }}'}
      exp_annotations:
        summary: The widgets operator needs help with shop/{{ "db" }}.
        description: The controller widget has been stalled for 10 minutes. The owner's condition Stalled says why.
- interval: 1m
  input_series:
  - series: 'formation_owner_state{job="widgets-metrics", controller="widget", namespace="shop", name="db", state="Waiting", reason="RollingOut"}'
    values: 1x70
  - series: 'formation_owner_state{job="widgets-metrics", controller="widget", namespace="shop", name="paused", state="Waiting", reason="Paused"}'
    values: 1x70
  alert_rule_test:
  - {alertname: OwnerWaiting, eval_time: 59m}
  - alertname: OwnerWaiting
    eval_time: 61m
    exp_alerts:
    - exp_labels: {job: widgets-metrics, severity: warning, controller: widget, namespace: shop, name: db}
      exp_annotations:
        summary: The widgets operator has waited for an hour on shop/db.
        description: The owner's condition Reconciling says what the controller widget waits for.
- interval: 1m
  input_series:
  - series: 'up{job="widgets-metrics", pod="a"}'
    values: 0x30
  - series: 'up{job="widgets-metrics", pod="b"}'
    values: 1x10 0x20
  alert_rule_test:
  - {alertname: OperatorDown, eval_time: 14m}
  - alertname: OperatorDown
    eval_time: 17m
    exp_alerts:
    - exp_labels: {job: widgets-metrics, severity: critical}
      exp_annotations:
        summary: No replica of the widgets operator can be scraped.
        description: Its workloads keep running, but nothing changes or repairs them. Check its pods, and that Prometheus may get /metrics.
- interval: 1m
  input_series:
  - series: 'leader_election_master_status{job="widgets-metrics", pod="a"}'
    values: 0x30
  - series: 'leader_election_master_status{job="widgets-metrics", pod="b"}'
    values: 1x10 0x20
  alert_rule_test:
  - {alertname: OperatorHasNoLeader, eval_time: 14m}
  - alertname: OperatorHasNoLeader
    eval_time: 17m
    exp_alerts:
    - exp_labels: {job: widgets-metrics, severity: critical}
      exp_annotations:
        summary: No replica of the widgets operator holds its lease.
        description: Its pods run, but none does any work. Their logs say why.
- interval: 1m
  input_series:
  - series: 'formation_write_failures_total{job="widgets-metrics", controller="widget", kind="Secret", action="Create", reason="Forbidden"}'
    values: 0+1x30
  - series: 'formation_write_failures_total{job="widgets-metrics", controller="widget", kind="Service", action="Create", reason="Forbidden"}'
    values: 0 5x30
  alert_rule_test:
  - {alertname: OperatorWritesFail, eval_time: 14m}
  - alertname: OperatorWritesFail
    eval_time: 17m
    exp_alerts:
    - exp_labels: {job: widgets-metrics, severity: warning, controller: widget, kind: Secret, reason: Forbidden}
      exp_annotations:
        summary: The widgets operator cannot write a Secret.
        description: Writes of the controller widget have failed for 15 minutes, with the reason Forbidden.
- interval: 1m
  input_series:
  - series: 'formation_writes_total{job="widgets-metrics", controller="widget", kind="Secret", action="Repair"}'
    values: 0x20 1+1x40
  - series: 'formation_writes_total{job="widgets-metrics", controller="widget", kind="Secret", action="Update"}'
    values: 0+1x60
  alert_rule_test:
  - {alertname: OperatorKeepsRepairing, eval_time: 45m}
  - alertname: OperatorKeepsRepairing
    eval_time: 55m
    exp_alerts:
    - exp_labels: {job: widgets-metrics, severity: warning, controller: widget, kind: Secret}
      exp_annotations:
        summary: The widgets operator keeps repairing a Secret.
        description: Something else undoes what the controller widget writes. The owner's events name the fields.
