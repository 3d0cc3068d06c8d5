# shop takes its authentication from platform, and lets partners' consumers join its plugins.
apiVersion: configuration.konghq.com/v1
kind: KongPlugin
metadata: {name: auth, namespace: platform}
plugin: key-auth
---
apiVersion: gateway.networking.k8s.io/v1beta1
kind: ReferenceGrant
metadata: {name: shop, namespace: platform}
spec:
  from: [{group: "", kind: Service, namespace: shop}]
  to: [{group: configuration.konghq.com, kind: KongPlugin, name: auth}]
---
apiVersion: gateway.networking.k8s.io/v1beta1
kind: ReferenceGrant
metadata: {name: partners, namespace: shop}
spec:
  from: [{group: configuration.konghq.com, kind: KongConsumer, namespace: partners}]
  to: [{group: configuration.konghq.com, kind: KongPlugin}]
---
apiVersion: v1
kind: Service
metadata: {name: api, namespace: shop, annotations: {konghq.com/plugins: "platform:auth, limit, tier"}}
spec: {ports: [{port: 80}]}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: api, namespace: shop}
spec:
  ingressClassName: kong
  rules: [{host: shop.test, http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: api, port: {number: 80}}}}]}}]
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: admin, namespace: shop, annotations: {konghq.com/plugins: office}}
spec:
  ingressClassName: kong
  rules: [{host: shop.test, http: {paths: [{path: /admin, pathType: Prefix, backend: {service: {name: api, port: {number: 80}}}}]}}]
---
apiVersion: configuration.konghq.com/v1
kind: KongPlugin
metadata: {name: office, namespace: shop}
plugin: ip-restriction
config: {allow: [192.0.2.0/24]}
---
apiVersion: configuration.konghq.com/v1
kind: KongPlugin
metadata: {name: limit, namespace: shop}
plugin: rate-limiting
config: {minute: 5}
---
apiVersion: configuration.konghq.com/v1
kind: KongPlugin
metadata: {name: tier, namespace: shop}
plugin: request-size-limiting
config: {allowed_payload_size: 8}
---
apiVersion: configuration.konghq.com/v1
kind: KongConsumer
metadata: {name: alice, namespace: partners, annotations: {kubernetes.io/ingress.class: kong, konghq.com/plugins: "shop:tier"}}
username: alice
