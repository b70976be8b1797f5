global:
  scrape_interval: 10s
  evaluation_interval: 10s

rule_files: [alerts.yml]

# The alerts go by these job names. DNS finds every replica, as after `--scale worker=3`.
scrape_configs:
  - job_name: stayscan-worker
    dns_sd_configs: [{names: [worker], type: A, port: 9100, refresh_interval: 10s}]
  - job_name: stayscan-gateway
    dns_sd_configs: [{names: [gateway], type: A, port: 9100, refresh_interval: 10s}]
