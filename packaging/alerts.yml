# Prometheus alert rules for `tputop serve`. Simulated hosts raise none.
groups:
  - name: tputop
    rules:
      - record: tputop:real_finding
        expr: tputop_finding unless on (instance) tputop_host_info{simulated="true"}
      - alert: TpuUnused
        expr: tputop:real_finding{id="unused", confirmed="true"}
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "The TPU on {{ $labels.host }} has done nothing for 30 minutes, and is still billed"
      - alert: TpuFailing
        expr: tputop:real_finding{id=~"slice-error|unreachable"}
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} reports {{ $labels.id }}"
      - alert: TpuTimeWasted
        expr: tputop:real_finding{id=~"idle-devices|straggler|slowdown|host-bound|input-bound|stalls|checkpoint-stall"}
        for: 15m
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.instance }} reports {{ $labels.id }}; run tputop there for the evidence and the fix"
      - alert: TpuHbmRunningOut
        expr: tputop:real_finding{id="hbm-pressure"}
        labels: {severity: warning}
        annotations:
          summary: "HBM on {{ $labels.instance }} is over 90% full and rising"
      - alert: TpuFiguresMissing
        expr: tputop:real_finding{id=~"no-metrics|gauge-suspect"}
        for: 15m
        labels: {severity: info}
        annotations:
          summary: "The duty cycle on {{ $labels.instance }} is missing or stuck; run tputop doctor there"
