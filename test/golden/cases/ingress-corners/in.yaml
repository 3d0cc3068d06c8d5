# An exact path has no regex prefix. A rewrite may be empty or start with a capture. Host aliases
# narrow a default backend.
apiVersion: v1
kind: Service
metadata:
  name: api
  namespace: shop
spec:
  ports: [{name: http, port: 80}]
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: home
  namespace: shop
spec:
  ingressClassName: kong
  rules:
  - host: home.test
    http:
      paths:
      - {path: '/~alice', pathType: Exact, backend: {service: {name: api, port: {number: 80}}}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: to-root
  namespace: shop
  annotations:
    konghq.com/rewrite: ""
spec:
  ingressClassName: kong
  rules:
  - host: root.test
    http:
      paths:
      - {path: '/old', pathType: Exact, backend: {service: {name: api, port: {number: 80}}}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: to-capture
  namespace: shop
  annotations:
    konghq.com/rewrite: "$1"
spec:
  ingressClassName: kong
  rules:
  - host: capture.test
    http:
      paths:
      - {path: '/~/v1(/.*)', pathType: ImplementationSpecific, backend: {service: {name: api, port: {number: 80}}}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: fallback
  namespace: shop
  annotations:
    konghq.com/host-aliases: "shop.test"
spec:
  ingressClassName: kong
  defaultBackend: {service: {name: api, port: {number: 80}}}
