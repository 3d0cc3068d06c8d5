# Targets are the ready endpoints of the named port, once each. ExternalName and service-upstream
# name a host instead.
apiVersion: v1
kind: Service
metadata:
  name: api
  namespace: shop
spec:
  ports: [{name: http, port: 8080}, {name: admin, port: 9000}]
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata:
  name: api-a
  namespace: shop
  labels:
    kubernetes.io/service-name: "api"
addressType: IPv4
ports: [{name: http, port: 3000}, {name: admin, port: 3001}]
endpoints:
- {addresses: [192.0.2.2]}
- {addresses: [192.0.2.1], conditions: {ready: true}}
- {addresses: [192.0.2.3], conditions: {ready: false}}
- {addresses: [192.0.2.4], conditions: {ready: true, terminating: true}}
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata:
  name: api-b
  namespace: shop
  labels:
    kubernetes.io/service-name: "api"
addressType: IPv4
ports: [{name: http, port: 3000}]
endpoints: [{addresses: [192.0.2.1]}]
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata:
  name: api-c
  namespace: shop
  labels:
    kubernetes.io/service-name: "api"
addressType: IPv6
ports: [{name: http, port: 3000}]
endpoints: [{addresses: ["2001:db8::1"]}]
---
apiVersion: v1
kind: Service
metadata:
  name: outside
  namespace: shop
spec:
  type: ExternalName
  externalName: backend.test
---
apiVersion: v1
kind: Service
metadata:
  name: meshed
  namespace: shop
  annotations:
    ingress.kubernetes.io/service-upstream: "true"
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
      - {path: '/api', pathType: ImplementationSpecific, backend: {service: {name: api, port: {name: http}}}}
      - {path: '/outside', pathType: ImplementationSpecific, backend: {service: {name: outside, port: {number: 8443}}}}
      - {path: '/meshed', pathType: ImplementationSpecific, backend: {service: {name: meshed, port: {number: 80}}}}
      - {path: '/no-port', pathType: ImplementationSpecific, backend: {service: {name: meshed, port: {number: 81}}}}
      - {path: '/no-service', pathType: ImplementationSpecific, backend: {service: {name: absent, port: {number: 80}}}}
