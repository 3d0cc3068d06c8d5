# The platform's part: each Gateway of this class gets a Kong of its own.
apiVersion: gateway.networking.k8s.io/v1
kind: GatewayClass
metadata:
  name: own-kong
spec:
  controllerName: kongrant.io/gateway-controller
  parametersRef: {group: "", kind: ConfigMap, namespace: kongrant, name: own-kong}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: own-kong
  namespace: kongrant
data:
  parameters.yaml: |
    image: kong:3.9
    replicas: 2
    resources:
      requests: {cpu: 250m, memory: 512Mi}
      limits: {memory: 1Gi}
    settings:
      log_level: warn
    allow:
      labels: [example.com/cost-centre]
