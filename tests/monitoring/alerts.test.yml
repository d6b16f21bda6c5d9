# For promtool test rules. Each alert must fire for the instance "ill", and stay quiet for the nearest healthy cases.
rule_files: [../../launcher/src/monitoring/alerts.yml]
evaluation_interval: 1m
tests:
  - interval: 1m
    input_series:
      - {series: 'up{job="jobfence", instance="ill"}', values: 1+0x70 0+0x20}
      - {series: 'up{job="jobfence", instance="restarted"}', values: 1+0x78 0 0 1+0x10}
      - {series: 'up{job="other", instance="not-ours"}', values: 0+0x90}

      - {series: 'jobfence_jobs{state="stuck", instance="ill"}', values: 1+0x90}
      - {series: 'jobfence_jobs{state="stuck", instance="well"}', values: 0+0x90}
      - {series: 'jobfence_jobs{state="running", instance="well"}', values: 9+0x90}

      - {series: 'jobfence_kills_total{reason="outer-memory", instance="ill"}', values: 0+0x75 1+0x15}
      - {series: 'jobfence_kills_total{reason="numa-memory", instance="long-ago"}', values: 0+0x10 1+0x80}
      - {series: 'jobfence_kills_total{reason="memory-limit", instance="ill"}', values: 0+1x90}
      - {series: 'jobfence_kills_total{reason="memory-limit", instance="well"}', values: 0+0x75 3+0x15}
      - {series: 'jobfence_kills_total{reason="cancelled", instance="well"}', values: 0+1x90}

      - {series: 'jobfence_launch_duration_seconds_bucket{le="5", instance="ill"}', values: 0+5x90}
      - {series: 'jobfence_launch_duration_seconds_bucket{le="10", instance="ill"}', values: 0+10x90}
      - {series: 'jobfence_launch_duration_seconds_bucket{le="+Inf", instance="ill"}', values: 0+10x90}
      - {series: 'jobfence_launch_duration_seconds_bucket{le="5", instance="well"}', values: 0+99x90}
      - {series: 'jobfence_launch_duration_seconds_bucket{le="10", instance="well"}', values: 0+100x90}
      - {series: 'jobfence_launch_duration_seconds_bucket{le="+Inf", instance="well"}', values: 0+100x90}

      - {series: 'jobfence_job_memory_bytes{instance="ill", job_id="7", user="ada"}', values: 95+0x90}
      - {series: 'jobfence_job_memory_limit_bytes{instance="ill", job_id="7", user="ada"}', values: 100+0x90}
      - {series: 'jobfence_job_memory_bytes{instance="well", job_id="7"}', values: 85+0x90}
      - {series: 'jobfence_job_memory_limit_bytes{instance="well", job_id="7"}', values: 100+0x90}
      - {series: 'jobfence_job_memory_bytes{instance="no-limit", job_id="7"}', values: 9999+0x90}

      - {series: 'jobfence_job_pressure_seconds_total{resource="memory", instance="ill"}', values: 0+30x90}
      - {series: 'jobfence_job_pressure_seconds_total{resource="memory", instance="well"}', values: 0+6x90}
      - {series: 'jobfence_job_pressure_seconds_total{resource="cpu", instance="well"}', values: 0+60x90}

      - {series: 'jobfence_job_cpu_seconds_total{instance="ill", job_id="7"}', values: 0+60x90}
      - {series: 'jobfence_job_cores{instance="ill", job_id="7"}', values: 4+0x90}
      - {series: 'jobfence_job_info{instance="ill", job_id="7", state="running"}', values: 1+0x90}
      - {series: 'jobfence_job_cpu_seconds_total{instance="well", job_id="7"}', values: 0+200x90}
      - {series: 'jobfence_job_cores{instance="well", job_id="7"}', values: 4+0x90}
      - {series: 'jobfence_job_info{instance="well", job_id="7", state="running"}', values: 1+0x90}
      - {series: 'jobfence_job_cpu_seconds_total{instance="paused", job_id="7"}', values: 0+0x90}
      - {series: 'jobfence_job_cores{instance="paused", job_id="7"}', values: 4+0x90}
      - {series: 'jobfence_job_info{instance="paused", job_id="7", state="suspended"}', values: 1+0x90}

      - {series: 'jobfence_job_mount_written_bytes_total{fstype="nfs4", instance="ill"}', values: 0+20000000000x90}
      - {series: 'jobfence_job_mount_written_bytes_total{fstype="nfs4", instance="well"}', values: 0+6000000000x90}
      - {series: 'jobfence_job_mount_written_bytes_total{fstype="ext4", instance="well"}', values: 0+20000000000x90}

    promql_expr_test:
      - expr: count by (alertname, instance) (ALERTS{alertstate="firing"})
        eval_time: 80m
        exp_samples:
          - {labels: '{alertname="JobfenceAgentDown", instance="ill"}', value: 1}
          - {labels: '{alertname="JobfenceJobCannotBeKilled", instance="ill"}', value: 1}
          - {labels: '{alertname="JobfenceNodeOutOfMemory", instance="ill"}', value: 1}
          - {labels: '{alertname="JobfenceManyMemoryKills", instance="ill"}', value: 1}
          - {labels: '{alertname="JobfenceSlowLaunches", instance="ill"}', value: 1}
          - {labels: '{alertname="JobfenceJobNearMemoryLimit", instance="ill"}', value: 1}
          - {labels: '{alertname="JobfenceJobStalledOnMemory", instance="ill"}', value: 1}
          - {labels: '{alertname="JobfenceJobLeavesCoresIdle", instance="ill"}', value: 1}
          - {labels: '{alertname="JobfenceJobFloodsSharedStorage", instance="ill"}', value: 1}

    alert_rule_test:
      - alertname: JobfenceJobNearMemoryLimit
        eval_time: 80m
        exp_alerts:
          - exp_labels: {severity: info, instance: ill, job_id: "7", user: ada}
            exp_annotations:
              summary: Job 7 of ada uses 95% of its memory limit
              description: If it needs more, it will be killed.
