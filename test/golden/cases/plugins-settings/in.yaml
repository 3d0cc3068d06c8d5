# Protocols, a disabled plugin that loses although it is listed first, a global one, patches and a
# rewrite that outranks a plugin of its type.
apiVersion: v1
kind: Service
metadata:
  name: api
  namespace: shop
  annotations:
    konghq.com/plugins: "off,limit"
spec:
  ports: [{name: http, port: 80}]
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: api
  namespace: shop
  annotations:
    konghq.com/plugins: "headers"
    konghq.com/rewrite: "/new"
spec:
  ingressClassName: kong
  rules:
  - host: "shop.test"
    http:
      paths:
      - {path: '/', pathType: Prefix, backend: {service: {name: api, port: {number: 80}}}}
---
apiVersion: configuration.konghq.com/v1
kind: KongPlugin
metadata:
  name: "off"
  namespace: shop
plugin: rate-limiting
disabled: true
config: {minute: 1}
---
apiVersion: configuration.konghq.com/v1
kind: KongPlugin
metadata:
  name: headers
  namespace: shop
plugin: request-transformer
config: {add: {headers: ["x-a:b"]}}
---
apiVersion: configuration.konghq.com/v1
kind: KongPlugin
metadata:
  name: limit
  namespace: shop
plugin: rate-limiting
protocols: [https]
config: {policy: local}
configPatches:
- {path: /minute, valueFrom: {secretKeyRef: {name: limits, key: minute}}}
---
apiVersion: v1
kind: Secret
metadata:
  name: limits
  namespace: shop
stringData:
  minute: "42"
---
apiVersion: configuration.konghq.com/v1
kind: KongClusterPlugin
metadata:
  name: ids
  labels:
    global: "true"
  annotations:
    kubernetes.io/ingress.class: "kong"
plugin: correlation-id
instance_name: ids
configFrom: {secretKeyRef: {namespace: kong, name: ids, key: config}}
---
apiVersion: v1
kind: Secret
metadata:
  name: ids
  namespace: kong
stringData:
  config: "header_name: x-id"
---
apiVersion: configuration.konghq.com/v1
kind: KongPlugin
metadata:
  name: ordered
  namespace: shop
plugin: cors
ordering: {before: {access: [key-auth]}}
---
apiVersion: configuration.konghq.com/v1
kind: KongPlugin
metadata:
  name: streamed
  namespace: shop
plugin: key-auth
protocols: [tcp]
