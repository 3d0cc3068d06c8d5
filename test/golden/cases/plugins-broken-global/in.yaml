# A global plugin that cannot be built was declared for every route, so none is served.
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
      - {path: '/', pathType: Prefix, backend: {service: {name: api, port: {number: 80}}}}
---
apiVersion: configuration.konghq.com/v1
kind: KongClusterPlugin
metadata:
  name: auth
  labels:
    global: "true"
  annotations:
    kubernetes.io/ingress.class: "kong"
plugin: key-auth
configFrom: {secretKeyRef: {namespace: kong, name: absent, key: config}}
