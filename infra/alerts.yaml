# Prometheus rules. Every server reports the same figures for the installation, hence the max and min.
groups:
  - name: memory-platform
    rules:
      - alert: MemoryDatabaseDown
        expr: min(memory_platform_database_up) == 0
        for: 1m
        annotations:
          summary: Chats go on without memory, and all else fails. Run memory-platform doctor.
      - alert: MemoryProjectionHalted
        expr: max(memory_platform_halted_projections) > 0
        annotations:
          summary: A projection waits for an admin. Run memory-platform status.
      - alert: MemoryLogDamaged
        expr: max(memory_platform_damaged_logs) > 0
        annotations:
          summary: A log is damaged, and backups have stopped. Run memory-platform verify.
      - alert: MemoryNoWorkers
        expr: max(memory_platform_workers) == 0 or max(memory_platform_engines) == 0
        for: 5m
        annotations:
          summary: No worker or no engine is alive.
      - alert: MemoryLagGrows
        expr: max(memory_platform_lag) > 10000 and max(deriv(memory_platform_lag[30m])) > 0
        for: 30m
        annotations:
          summary: The workers are falling behind. Add some.
      - alert: MemoryUpkeepFailed
        expr: min by (job_name) (memory_platform_upkeep_ok) == 0
        annotations:
          summary: The latest {{ $labels.job_name }} failed. Run memory-platform status.
      - alert: MemoryBackupIsOld
        expr: time() - max(memory_platform_upkeep_timestamp_seconds{job_name="backup"}) > 2 * 86400
        annotations:
          summary: There has been no backup for two days.
      - alert: MemoryOverloaded
        expr: sum(rate(memory_platform_response_seconds_count{status="429"}[10m])) > 0.1
        for: 10m
        annotations:
          summary: Requests are being turned away, by a token's rate or by the limit on model calls.
