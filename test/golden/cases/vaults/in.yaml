# A prefix stays with the oldest vault, and open-source Kong has only the env backend.
apiVersion: configuration.konghq.com/v1alpha1
kind: KongVault
metadata:
  name: old
  creationTimestamp: "2026-01-01T00:00:00Z"
  annotations:
    kubernetes.io/ingress.class: "kong"
spec: {backend: env, prefix: app, config: {prefix: app_}}
---
apiVersion: configuration.konghq.com/v1alpha1
kind: KongVault
metadata:
  name: new
  creationTimestamp: "2026-01-02T00:00:00Z"
  annotations:
    kubernetes.io/ingress.class: "kong"
spec: {backend: env, prefix: app}
---
apiVersion: configuration.konghq.com/v1alpha1
kind: KongVault
metadata:
  name: cloud
  annotations:
    kubernetes.io/ingress.class: "kong"
spec: {backend: aws, prefix: cloud}
