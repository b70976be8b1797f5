apiVersion: 1
providers:
  - name: stayscan
    type: file
    options:
      path: /etc/grafana/boards
