# No slip in a grant widens it: a misspelt name field, a wildcard and a misspelt annotation each
# permit nothing.
apiVersion: v1
kind: Service
metadata:
  name: api
  namespace: shop
  annotations:
    konghq.com/plugins: "platform:auth"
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
kind: KongPlugin
metadata:
  name: auth
  namespace: platform
plugin: key-auth
---
apiVersion: gateway.networking.k8s.io/v1beta1
kind: ReferenceGrant
metadata:
  name: field
  namespace: platform
spec:
  from: [{group: "", kind: Service, namespace: shop}]
  to: [{group: configuration.konghq.com, kind: KongPlugin, nmae: other}]
---
apiVersion: gateway.networking.k8s.io/v1beta1
kind: ReferenceGrant
metadata:
  name: wildcard
  namespace: platform
spec:
  from: [{group: "", kind: Service, namespace: shop}]
  to: [{group: configuration.konghq.com, kind: KongPlugin, name: "*"}]
---
apiVersion: gateway.networking.k8s.io/v1beta1
kind: ReferenceGrant
metadata:
  name: annotation
  namespace: platform
  annotations:
    kongrant.io/plugin-type: "cors"
spec:
  from: [{group: "", kind: Service, namespace: shop}]
  to: [{group: configuration.konghq.com, kind: KongPlugin}]
