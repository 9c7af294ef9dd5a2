# Prometheus alert rules for the metrics of installer-guard-metrics.timer.
groups:
  - name: installer-guard
    rules:
      - alert: StaticPodUnhealthy
        expr: installer_guard_healthy == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ or $labels.exported_pod $labels.pod }} on {{ $labels.instance }} does not run, or is not well"
          description: Run 'installer-guard status' on the node.

      - alert: StaticPodUnseen
        expr: installer_guard_drift unless installer_guard_healthy
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ or $labels.exported_pod $labels.pod }} on {{ $labels.instance }} cannot be judged by the runtime or the API server"
          description: Run 'installer-guard status' on the node.

      - alert: StaticPodDrift
        expr: installer_guard_drift == 1 unless installer_guard_hold == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ or $labels.exported_pod $labels.pod }} on {{ $labels.instance }} differs from what was installed"
          description: Run 'installer-guard status' on the node.

      - alert: StaticPodFellBack
        expr: installer_guard_fallback == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ or $labels.exported_pod $labels.pod }} on {{ $labels.instance }} runs the startup monitor's fallback"
          description: Run 'installer-guard status' on the node.

      - alert: StaticPodDuplicate
        expr: installer_guard_duplicates > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ or $labels.exported_pod $labels.pod }} on {{ $labels.instance }} is defined by more than one file"
          description: Run 'installer-guard status' on the node.

      - alert: StaticPodTrialAbandoned
        expr: installer_guard_trial_abandoned == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ or $labels.exported_pod $labels.pod }} on {{ $labels.instance }} is on a trial that nothing watches"
          description: Run 'installer-guard status' on the node.

      - alert: StaticPodHeldLong
        expr: installer_guard_hold == 1
        for: 12h
        labels: {severity: warning}
        annotations:
          summary: "{{ or $labels.exported_pod $labels.pod }} on {{ $labels.instance }} has been on hold for 12 hours"
          description: Run 'installer-guard status' on the node.

      - alert: StaticPodInstallerStuck
        expr: installer_guard_blocking_installers > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ or $labels.exported_pod $labels.pod }} on {{ $labels.instance }} has had an unfinished installer for 30 minutes"
          description: Run 'installer-guard status' on the node.

      - alert: StaticPodRolledBack
        expr: time() - (installer_guard_last_rollback_timestamp_seconds > 0) < 3600
        labels: {severity: info}
        annotations:
          summary: "{{ or $labels.exported_pod $labels.pod }} on {{ $labels.instance }} was rolled back within the last hour"
          description: Run 'installer-guard status' on the node.

      # The two checks that are left out have rules of their own, below.
      - alert: ControlPlaneCheckFails
        expr: installer_guard_check_passed{check!~"certificate-expiry|etcd-quota"} == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The check {{ $labels.check }} fails on {{ $labels.instance }}"
          description: Run 'installer-guard status' on the node.

      # The kubelet renews its own certificate, and on some distributions that never lasts a month.
      - alert: ControlPlaneCertificateExpiring
        expr: installer_guard_certificate_expiry_timestamp_seconds{path!~".*/kubelet-client-.*"} - time() < 30 * 86400
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.path }} on {{ $labels.instance }} has less than 30 days left"
          description: Run 'installer-guard status' on the node.

      - alert: EtcdNearQuota
        expr: installer_guard_etcd_quota_used_ratio > 0.8
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "etcd on {{ $labels.instance }} has used {{ $value | humanizePercentage }} of its quota"
          description: Run 'installer-guard status' on the node.

      # The file outlasts the timer, and the rules above would go on judging what it said last.
      - alert: StaticPodMetricsStale
        expr: time() - node_textfile_mtime_seconds{file=~".*installer-guard[.]prom"} > 600
        labels: {severity: warning}
        annotations:
          summary: "The metrics of static pods on {{ $labels.instance }} are over 10 minutes old"
          description: Run 'systemctl status installer-guard-metrics' on the node.
