# Each path type. Exact and Prefix paths stay text; a path that Kong cannot match is left out, and
# the others are served.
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
  name: api
  namespace: shop
spec:
  ingressClassName: kong
  rules:
  - host: "shop.test"
    http:
      paths:
      - {path: '/v1.0/', pathType: Prefix, backend: {service: {name: api, port: {number: 80}}}}
      - {path: '/a+b', pathType: Exact, backend: {service: {name: api, port: {number: 80}}}}
      - {path: '/caf%C3%A9', pathType: ImplementationSpecific, backend: {service: {name: api, port: {number: 80}}}}
      - {path: '/~/items/\d+', pathType: ImplementationSpecific, backend: {service: {name: api, port: {number: 80}}}}
      - {path: '/~/(?!x)', pathType: ImplementationSpecific, backend: {service: {name: api, port: {number: 80}}}}
      - {path: '/~/admin/(?!public)', pathType: ImplementationSpecific, backend: {service: {name: api, port: {number: 80}}}}
      - {path: '/api/(.*)', pathType: Prefix, backend: {service: {name: api, port: {number: 80}}}}
  - host: "*.shop.test"
    http:
      paths:
      - {path: '/', pathType: Prefix, backend: {service: {name: api, port: {number: 80}}}}
