name: pclb

services:
  pclb:
    build: { context: .., dockerfile: docker/Dockerfile }
    environment:
      PCLB_TOKEN: ${PCLB_TOKEN:?choose an operator token}
    ports: ['127.0.0.1:8470:8470']
    volumes: ['data:/pclb-data']
    # A limit works for a user who is not root, where a capability would not.
    ulimits: { rtprio: 20 }
    cap_drop: [ALL]
    security_opt: ['no-new-privileges:true']
    init: true
    # Time to flatten the mirror and store what was learned.
    stop_grace_period: 30s

  prometheus:
    image: prom/prometheus:v3.5.0
    ports: ['127.0.0.1:9090:9090']
    volumes: ['../dashboards/prometheus:/etc/prometheus:ro', 'prometheus:/prometheus']
    secrets: [pclb_token]

  grafana:
    image: grafana/grafana:12.1.0
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: 'true'
      GF_SECURITY_ADMIN_PASSWORD: ${PCLB_TOKEN:?choose an operator token}
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/pclb-dashboards/timing.json
      GF_ANALYTICS_REPORTING_ENABLED: 'false'
      GF_ANALYTICS_CHECK_FOR_UPDATES: 'false'
    ports: ['127.0.0.1:3000:3000']
    volumes:
      - ../dashboards/grafana/provisioning:/etc/grafana/provisioning:ro
      - ../dashboards/grafana/json:/etc/pclb-dashboards:ro
      - grafana:/var/lib/grafana
    depends_on: [prometheus]

secrets:
  pclb_token: { environment: PCLB_TOKEN }

volumes:
  data:
  prometheus:
  grafana:
