# Prometheus alerts for a daemon that was started with --listen, and is scraped as the job `wellworn`.
# The daemons of a fleet all report its totals, so the rules on traffic take the maximum and not the sum.
groups:
  - name: wellworn
    rules:
      # These two mean that agents may have been given wrong steps.
      - alert: WellwornMissesOverBudget
        expr: |
          max by (agent, kind, budget) (increase(wellworn_audit_misses_total[1h])) >= 3
          and
          max by (agent, kind, budget) (increase(wellworn_audit_misses_total[1h]))
            / max by (agent, kind, budget) (increase(wellworn_audits_total[1h]))
            > max by (agent, kind, budget) (wellworn_budget_ratio)
        labels: { severity: critical }
        annotations:
          summary: "Audits of {{ $labels.agent }} miss more often than the budget for a {{ $labels.kind }} allows"
          description: "`wellworn stats --since 1h` names the chain. `wellworn disable` stops it."
      - alert: WellwornDemotion
        expr: max(increase(wellworn_demotions_total[15m])) > 0
        labels: { severity: warning }
        annotations:
          summary: A rule was demoted, because the model or a tool has changed
          description: "It is no longer served. Look at `wellworn log --events`, and at the runs that it served last."

      # With these, agents work as usual and pay for more model calls.
      - alert: WellwornDown
        expr: up{job="wellworn"} == 0
        for: 2m
        labels: { severity: warning }
        annotations:
          summary: "The daemon at {{ $labels.instance }} does not answer, or refuses the token"
      - alert: WellwornNotServing
        expr: wellworn_lease_remaining_seconds == 0 or wellworn_config_valid == 0 or wellworn_store_up == 0
        for: 2m
        labels: { severity: warning }
        annotations:
          summary: "Nothing is served through {{ $labels.instance }}"
          description: "Run `wellworn doctor` there."
      - alert: WellwornPanicLeftOn
        expr: max(wellworn_panic) == 1
        for: 6h
        labels: { severity: info }
        annotations:
          summary: "Serving is still stopped. `wellworn resume` starts it"
      - alert: WellwornBacklog
        expr: wellworn_spool_backlog_bytes > 32 * 2 ^ 20 or wellworn_compile_wait_seconds > 900
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "The daemon at {{ $labels.instance }} is not keeping up"
      - alert: WellwornDroppingSteps
        expr: max(increase(wellworn_dropped_steps_total[15m])) > 0
        labels: { severity: warning }
        annotations:
          summary: Shims could not record some steps
      - alert: WellwornSavingsFell
        expr: |
          max by (agent) (rate(wellworn_steps_total{outcome="served"}[1h]))
            / max by (agent) (sum without (outcome) (rate(wellworn_steps_total[1h])))
          < 0.5 * max by (agent) (rate(wellworn_steps_total{outcome="served"}[1d] offset 1h))
            / max by (agent) (sum without (outcome) (rate(wellworn_steps_total[1d] offset 1h)))
        for: 30m
        labels: { severity: info }
        annotations:
          summary: "{{ $labels.agent }} is served under half as often as it was"
          description: "`wellworn deopts --since 1h` says why."
