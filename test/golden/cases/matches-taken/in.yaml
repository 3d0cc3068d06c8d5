# An identical match stays with the oldest namespace. The newer Ingress keeps every other pair of
# host and path.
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
  name: api
  namespace: shop
  creationTimestamp: "2026-01-01T00:00:00Z"
spec:
  ingressClassName: kong
  rules:
  - host: "shop.test"
    http:
      paths:
      - {path: '/pay', pathType: ImplementationSpecific, backend: {service: {name: api, port: {number: 80}}}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: api
  namespace: blog
  creationTimestamp: "2026-01-02T00:00:00Z"
  annotations:
    konghq.com/host-aliases: "shop.test"
spec:
  ingressClassName: kong
  rules:
  - host: "blog.test"
    http:
      paths:
      - {path: '/pay', pathType: ImplementationSpecific, backend: {service: {name: api, port: {number: 80}}}}
      - {path: '/read', pathType: ImplementationSpecific, backend: {service: {name: api, port: {number: 80}}}}
