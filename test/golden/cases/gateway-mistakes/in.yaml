# What the API server would refuse or kongrant cannot do. Each rule is blocked where its path is valid.
apiVersion: gateway.networking.k8s.io/v1
kind: GatewayClass
metadata: {name: kong}
spec:
  controllerName: konghq.com/kic-gateway-controller
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: kong, namespace: kong}
spec:
  gatewayClassName: kong
  listeners:
  - {name: http, port: 80, protocol: HTTP, allowedRoutes: {namespaces: {from: All}}}
---
apiVersion: v1
kind: Service
metadata: {name: api, namespace: shop}
spec: {ports: [{port: 80}]}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: app, namespace: shop}
spec:
  parentRefs: [{name: kong, namespace: kong}]
  hostnames: [shop.test, "bad host"]
  rules:
  - matches: [{path: {value: /fine}}]
    backendRefs: [{name: api, port: 80}]
  - matches: [{path: {type: RegularExpression, value: "/a|/b"}}]
    backendRefs: [{name: api, port: 80}]
  - matches: [{path: {type: Prefix, value: /typo}}]
    backendRefs: [{name: api, port: 80}]
  - matches: [{path: {value: /mirror}}]
    filters: [{type: RequestMirror, requestMirror: {backendRef: {name: api, port: 80}}}]
    backendRefs: [{name: api, port: 80}]
  - matches: [{path: {value: /empty}}]
    filters: [{type: RequestHeaderModifier}]
    backendRefs: [{name: api, port: 80}]
  - matches: [{path: {value: /foreign}}]
    filters: [{type: ExtensionRef, extensionRef: {group: example.com, kind: Auth, name: auth}}]
    backendRefs: [{name: api, port: 80}]
  - matches: [{path: {value: /both}}]
    filters: [{type: URLRewrite, urlRewrite: {hostname: a.test}}, {type: RequestRedirect, requestRedirect: {scheme: https}}]
  - matches: [{path: {value: /portless}}]
    backendRefs: [{name: api}]
  - matches: [{path: {value: /bucket}}]
    backendRefs: [{group: example.com, kind: Bucket, name: files}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: misspelt, namespace: shop}
spec:
  parentRefs: [{name: kong, namespace: kong}]
  hostnames: [shop.test]
  rules:
  - matches: [{path: {value: /guarded}}]
    fliters: []
    backendRefs: [{name: api, port: 80}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: twin, namespace: shop}
spec:
  parentRefs: [{name: kong, namespace: kong}]
  hostnames: [shop.test]
  rules:
  - matches: [{path: {value: /fine}}]
    backendRefs: [{name: api, port: 80}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: orphan, namespace: shop}
spec:
  parentRefs: [{name: absent, namespace: kong}]
  rules:
  - backendRefs: [{name: api, port: 80}]
