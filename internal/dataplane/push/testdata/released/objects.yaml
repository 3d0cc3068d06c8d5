{apiVersion: configuration.konghq.com/v1, kind: KongPlugin, metadata: {name: auth, namespace: platform}, plugin: key-auth}
---
apiVersion: gateway.networking.k8s.io/v1
kind: ReferenceGrant
metadata: {name: tenants, namespace: platform}
spec:
  from: [{group: "", kind: Service, namespace: shop}, {group: "", kind: Service, namespace: blog}]
  to: [{group: configuration.konghq.com, kind: KongPlugin}]
---
{apiVersion: configuration.konghq.com/v1, kind: KongPlugin, metadata: {name: auth, namespace: shop}, plugin: key-auth}
---
{apiVersion: configuration.konghq.com/v1, kind: KongPlugin, metadata: {name: basic, namespace: shop}, plugin: basic-auth}
---
{apiVersion: configuration.konghq.com/v1, kind: KongPlugin, metadata: {name: staff, namespace: shop}, plugin: acl, config: {allow: [staff]}}
---
{apiVersion: configuration.konghq.com/v1, kind: KongPlugin, metadata: {name: limit, namespace: shop}, plugin: rate-limiting, config: {minute: 1000000, policy: local}}
---
apiVersion: v1
kind: Service
metadata: {name: open, namespace: shop}
spec: {type: ExternalName, externalName: backend.test, ports: [{name: http, port: BACKEND_PORT}]}
---
apiVersion: v1
kind: Service
metadata: {name: api, namespace: shop, annotations: {konghq.com/plugins: "platform:auth, limit"}}
spec: {type: ExternalName, externalName: backend.test, ports: [{name: http, port: BACKEND_PORT}]}
---
apiVersion: v1
kind: Service
metadata: {name: blog, namespace: blog, annotations: {konghq.com/plugins: "platform:auth"}}
spec: {type: ExternalName, externalName: backend.test, ports: [{name: http, port: BACKEND_PORT}]}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: open, namespace: shop}
spec:
  ingressClassName: kong
  rules: [{http: {paths: [{path: /open, pathType: Prefix, backend: {service: {name: open, port: {name: http}}}}]}}]
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: api, namespace: shop}
spec:
  ingressClassName: kong
  rules: [{http: {paths: [{path: /api, pathType: Prefix, backend: {service: {name: api, port: {name: http}}}}]}}]
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: basic, namespace: shop, annotations: {konghq.com/plugins: "basic"}}
spec:
  ingressClassName: kong
  rules: [{http: {paths: [{path: /basic, pathType: Prefix, backend: {service: {name: open, port: {name: http}}}}]}}]
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: staff, namespace: shop, annotations: {konghq.com/plugins: "staff"}}
spec:
  ingressClassName: kong
  rules: [{http: {paths: [{path: /staff, pathType: Prefix, backend: {service: {name: api, port: {name: http}}}}]}}]
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: blog, namespace: blog}
spec:
  ingressClassName: kong
  rules: [{http: {paths: [{path: /blog, pathType: Prefix, backend: {service: {name: blog, port: {name: http}}}}]}}]
---
apiVersion: configuration.konghq.com/v1
kind: KongConsumer
metadata: {name: ann, namespace: shop, annotations: {kubernetes.io/ingress.class: kong, konghq.com/plugins: limit}}
username: ann
credentials: [ann, staff]
---
{apiVersion: v1, kind: Secret, metadata: {name: ann, namespace: shop, labels: {konghq.com/credential: key-auth}}, stringData: {key: ann}}
---
{apiVersion: v1, kind: Secret, metadata: {name: staff, namespace: shop, labels: {konghq.com/credential: acl}}, stringData: {group: staff}}
---
apiVersion: configuration.konghq.com/v1
kind: KongConsumer
metadata: {name: bob, namespace: shop, annotations: {kubernetes.io/ingress.class: kong}}
username: bob
credentials: [bob]
---
{apiVersion: v1, kind: Secret, metadata: {name: bob, namespace: shop, labels: {konghq.com/credential: basic-auth}}, stringData: {username: bob, password: pw}}
---
apiVersion: configuration.konghq.com/v1
kind: KongConsumer
metadata: {name: cy, namespace: shop, annotations: {kubernetes.io/ingress.class: kong}}
username: cy
credentials: [cy]
---
{apiVersion: v1, kind: Secret, metadata: {name: cy, namespace: shop, labels: {konghq.com/credential: key-auth}}, stringData: {key: cy}}
---
apiVersion: configuration.konghq.com/v1
kind: KongConsumer
metadata: {name: di, namespace: blog, annotations: {kubernetes.io/ingress.class: kong}}
username: di
credentials: [di]
---
{apiVersion: v1, kind: Secret, metadata: {name: di, namespace: blog, labels: {konghq.com/credential: key-auth}}, stringData: {key: di}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: GatewayClass
metadata: {name: kong, annotations: {konghq.com/gatewayclass-unmanaged: "true"}}
spec: {controllerName: konghq.com/kic-gateway-controller}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: kong, namespace: shop}
spec: {gatewayClassName: kong, listeners: [{name: http, port: 80, protocol: HTTP}]}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: rule, namespace: shop}
spec:
  parentRefs: [{name: kong}]
  rules:
  - matches: [{path: {value: /rule}}]
    backendRefs: [{name: open, port: BACKEND_PORT}]
  - matches: [{path: {value: /rule/admin}}]
    filters: [{type: ExtensionRef, extensionRef: {group: configuration.konghq.com, kind: KongPlugin, name: auth}}]
    backendRefs: [{name: open, port: BACKEND_PORT}]
