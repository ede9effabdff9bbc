apiVersion: 1
datasources:
  - name: tankwatch
    # The dashboards find their data by this.
    uid: tankwatch
    type: influxdb
    access: proxy
    url: http://influxdb:8086
    user: grafana
    jsonData: {dbName: tanks, httpMode: GET}
    secureJsonData:
      password: $INFLUX_READ_PASSWORD
