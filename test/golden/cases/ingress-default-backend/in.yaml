# The oldest default backend takes unmatched requests.
apiVersion: v1
kind: Service
metadata:
  name: api
  namespace: shop
spec:
  ports: [{name: http, port: 80}]
---
apiVersion: v1
kind: Service
metadata:
  name: api
  namespace: blog
spec:
  ports: [{name: http, port: 80}]
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: fallback
  namespace: shop
  creationTimestamp: "2026-01-01T00:00:00Z"
spec:
  ingressClassName: kong
  defaultBackend: {service: {name: api, port: {number: 80}}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: fallback
  namespace: blog
  creationTimestamp: "2026-01-02T00:00:00Z"
spec:
  ingressClassName: kong
  defaultBackend: {service: {name: api, port: {number: 80}}}
