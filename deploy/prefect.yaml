# The schedules of `yieldops serve`, for a work pool of your own:
#
#   YIELDOPS_WORK_POOL=my-pool YIELDOPS_TIMEZONE=America/Chicago \
#     prefect --no-prompt deploy --all --prefect-file deploy/prefect.yaml
#
# Workers need YieldOps installed, and YIELDOPS_HOME and YIELDOPS_DATABASE_URL in their own environment,
# which keeps passwords out of Prefect. Keep the first schedule in step with [schedule] in yieldops.toml,
# and the second three days later.
name: yieldops

# The flows come from the installed package, so there is no code to fetch.
pull:
  - prefect.deployments.steps.set_working_directory:
      directory: /

definitions:
  common: &common
    name: yieldops
    work_pool:
      name: "{{ $YIELDOPS_WORK_POOL }}"

deployments:
  - <<: *common
    entrypoint: flows.scheduled.this_week
    schedules: [{ cron: "0 5 * * 1", timezone: "{{ $YIELDOPS_TIMEZONE }}" }]
  - <<: *common
    entrypoint: flows.scheduled.retraining
    schedules: [{ cron: "0 5 * * 4", timezone: "{{ $YIELDOPS_TIMEZONE }}" }]
  - <<: *common
    entrypoint: flows.scheduled.delivery_retries
    schedules: [{ cron: "10,40 * * * *" }]
  - <<: *common
    entrypoint: flows.scheduled.health
    schedules: [{ cron: "25 * * * *" }]
