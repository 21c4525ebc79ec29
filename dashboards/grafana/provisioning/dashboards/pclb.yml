apiVersion: 1
providers:
  - name: pclb
    type: file
    options:
      path: /etc/pclb-dashboards
