apiVersion: 1
providers:
  - name: modstream
    type: file
    options:
      path: /etc/grafana/dashboards
