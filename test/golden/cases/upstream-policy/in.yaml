# A policy sets balancing and health checks. A Service whose policy Kong would refuse keeps the
# defaults.
apiVersion: configuration.konghq.com/v1beta1
kind: KongUpstreamPolicy
metadata:
  name: sticky
  namespace: shop
spec:
  algorithm: consistent-hashing
  slots: 100
  hashOn: {header: x-session}
  hashOnFallback: {input: ip}
  healthchecks:
    threshold: 20
    active: {httpPath: /healthz, healthy: {successes: 2}}
    passive: {unhealthy: {httpFailures: 3, httpStatuses: [500]}}
---
apiVersion: configuration.konghq.com/v1beta1
kind: KongUpstreamPolicy
metadata:
  name: circular
  namespace: shop
spec:
  algorithm: consistent-hashing
  hashOn: {input: ip}
  hashOnFallback: {input: ip}
---
apiVersion: v1
kind: Service
metadata:
  name: api
  namespace: shop
  annotations:
    konghq.com/upstream-policy: "sticky"
spec:
  ports: [{name: http, port: 80}]
---
apiVersion: v1
kind: Service
metadata:
  name: other
  namespace: shop
  annotations:
    konghq.com/upstream-policy: "circular"
spec:
  ports: [{name: http, port: 80}]
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: api
  namespace: shop
spec:
  ingressClassName: kong
  rules:
  - host: "shop.test"
    http:
      paths:
      - {path: '/api', pathType: ImplementationSpecific, backend: {service: {name: api, port: {number: 80}}}}
      - {path: '/other', pathType: ImplementationSpecific, backend: {service: {name: other, port: {number: 80}}}}
