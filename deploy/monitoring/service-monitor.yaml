apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: kongrant
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: kongrant}
  endpoints:
    - port: metrics
