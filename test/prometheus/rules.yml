# Alerts for a service that reports through oteldocent.
#
# Docent's counters start at zero, so increase() sees their first event. But Prometheus misses that
# zero if the event comes before its next scrape, as when a job fails as soon as the process starts.
# So the part after "or" also matches a series that is new, and is above zero already.
groups:
  - name: docent
    rules:
      - alert: DocentHoldLost
        expr: |
          increase(docent_hold_losses_total[5m]) > 0
          or (docent_hold_losses_total > 0 unless last_over_time(docent_hold_losses_total[1d] offset 5m))
        annotations:
          summary: Work under a lock, a leadership or a queue item was cut short.

      - alert: DocentLeaseNearlyLapsed
        expr: |
          increase(docent_lease_late_renewals_total[5m]) > 0
          or (docent_lease_late_renewals_total > 0
            unless last_over_time(docent_lease_late_renewals_total[1d] offset 5m))
        annotations:
          summary: Holds were nearly lost. Look for a slow network, slow servers or pauses of the process.

      - alert: DocentRunFailed
        expr: |
          increase(docent_runs_total{docent_recipe!="queue", docent_outcome="failed"}[5m]) > 0
          or (docent_runs_total{docent_recipe!="queue", docent_outcome="failed"} > 0
            unless last_over_time(docent_runs_total{docent_recipe!="queue", docent_outcome="failed"}[1d] offset 5m))
        annotations:
          summary: A scheduled job or a shard's function has failed. The log says why.

      # A queue is there to absorb a few failures, so this looks at their share.
      - alert: DocentQueueFailing
        expr: |
          sum by (job, docent_name) (rate(docent_runs_total{docent_recipe="queue", docent_outcome="failed"}[5m]))
          / sum by (job, docent_name) (rate(docent_runs_total{docent_recipe="queue"}[5m])) > 0.25
        for: 5m
        annotations:
          summary: More than a quarter of the attempts at this queue's items fail. The log says why.

      - alert: DocentDeadLetter
        expr: |
          increase(docent_queue_dead_letters_total[5m]) > 0
          or (docent_queue_dead_letters_total > 0
            unless last_over_time(docent_queue_dead_letters_total[1d] offset 5m))
        annotations:
          summary: An item has used up its attempts. "docent queue peek" on the dead-letter queue says why.

      # Make the limit longer than your longest job. The part after "or" matches for an hour when the
      # last consumer has gone, since nobody measures the queue then.
      - alert: DocentQueueStalled
        expr: |
          max by (job, docent_name) (docent_queue_age_seconds) > 600
          or (max by (job, docent_name) (last_over_time(docent_queue_age_seconds[1h]))
            unless max by (job, docent_name) (docent_queue_age_seconds))
        for: 5m
        annotations:
          summary: This queue's oldest item has waited for more than ten minutes, or nobody consumes the queue.

      - alert: DocentScheduleStalled
        expr: max by (job, docent_name) (docent_schedule_lateness_seconds) > 300
        annotations:
          summary: A period of this schedule is five minutes late. An earlier run may hang.

      # This also finds a job that kills its process, and so never reports a failure.
      - alert: DocentPeriodSkipped
        expr: |
          increase(docent_schedule_skipped_total[5m]) > 0
          or (docent_schedule_skipped_total > 0
            unless last_over_time(docent_schedule_skipped_total[1d] offset 5m))
        annotations:
          summary: A period of this schedule has never run to an end. "docent schedule show" has the last attempt.

      # Leave out any job whose processes only observe an election, since they never lead. The part after
      # "or" matches for an hour when the last replica has gone.
      - alert: DocentNoLeader
        expr: |
          sum by (job, docent_recipe, docent_name) (docent_leader) == 0
          or (sum by (job, docent_recipe, docent_name) (last_over_time(docent_leader[1h]))
            unless sum by (job, docent_recipe, docent_name) (docent_leader))
        for: 2m
        annotations:
          summary: No replica leads this election or schedule.

      - alert: DocentConfigRefused
        expr: docent_config_refused > 0
        for: 1m
        annotations:
          summary: This process has refused a configuration and keeps its last value, and may fail to restart. The log says why.

      - alert: DocentConfigStale
        expr: docent_config_stale > 0
        for: 5m
        annotations:
          summary: This process may not have the latest configuration.

      - alert: DocentDisconnected
        expr: docent_client_connected == 0
        for: 2m
        annotations:
          summary: This process cannot reach ZooKeeper.
