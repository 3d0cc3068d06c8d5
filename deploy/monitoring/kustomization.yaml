# For Prometheus Operator, and a Grafana that loads dashboards from labelled ConfigMaps.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: kongrant
resources: [service-monitor.yaml, alerts.yaml]
configMapGenerator:
  - name: kongrant-dashboard
    files: [dashboard.json]
    options: {disableNameSuffixHash: true, labels: {grafana_dashboard: "1"}}
