global:
  scrape_interval: 1s
  evaluation_interval: 1s
rule_files:
  - alerts.yml
scrape_configs:
  - job_name: pclb
    # Beyond loopback, watching needs the token.
    authorization:
      credentials_file: /run/secrets/pclb_token
    static_configs:
      - targets: ['pclb:8470']
