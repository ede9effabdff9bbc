apiVersion: 1
providers:
  - name: tankwatch
    folder: tankwatch
    type: file
    options: {path: /etc/grafana/dashboards}
