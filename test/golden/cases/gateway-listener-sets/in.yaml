# Teams add listeners to the platform's Gateway. None of them gets a hostname that another holds.
apiVersion: gateway.networking.k8s.io/v1
kind: GatewayClass
metadata: {name: kong}
spec: {controllerName: konghq.com/kic-gateway-controller}
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: kong, namespace: kong}
spec:
  gatewayClassName: kong
  allowedListeners:
    namespaces:
      from: Selector
      selector: {matchExpressions: [{key: kubernetes.io/metadata.name, operator: NotIn, values: [outsider]}]}
  listeners: [{name: http, port: 80, protocol: HTTP, allowedRoutes: {namespaces: {from: All}}}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: ListenerSet
metadata: {name: shop, namespace: shop, creationTimestamp: "2021-01-01T00:00:00Z"}
spec:
  parentRef: {name: kong, namespace: kong}
  listeners:
  - {name: own, port: 80, protocol: HTTP, hostname: shop.test}
---
apiVersion: gateway.networking.k8s.io/v1
kind: ListenerSet
metadata: {name: rival, namespace: rival, creationTimestamp: "2022-01-01T00:00:00Z"}
spec:
  parentRef: {name: kong, namespace: kong}
  listeners:
  - {name: twin, port: 80, protocol: HTTP, hostname: shop.test}
  - {name: stream, port: 80, protocol: TCP}
  - {name: blog, port: 80, protocol: HTTP, hostname: blog.test}
  - {name: default, port: 443, protocol: HTTPS, tls: {certificateRefs: [{name: own}]}}
  - {name: borrowed, port: 443, protocol: HTTPS, hostname: rival.test, tls: {certificateRefs: [{name: key, namespace: kong}]}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: ListenerSet
metadata: {name: outsider, namespace: outsider, creationTimestamp: "2023-01-01T00:00:00Z"}
spec:
  parentRef: {name: kong, namespace: kong}
  listeners:
  - {name: own, port: 80, protocol: HTTP, hostname: outsider.test}
---
# A grant for the Gateway is none for its ListenerSets.
apiVersion: gateway.networking.k8s.io/v1
kind: ReferenceGrant
metadata: {name: keys, namespace: kong}
spec:
  from: [{group: gateway.networking.k8s.io, kind: Gateway, namespace: rival}]
  to: [{group: "", kind: Secret}]
---
# The rival's listener for blog.test does not take that host from this route.
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: blog, namespace: blog, creationTimestamp: "2020-01-01T00:00:00Z"}
spec:
  parentRefs: [{name: kong, namespace: kong}]
  hostnames: [blog.test]
  rules: [{matches: [{path: {value: /}}], filters: [{type: RequestRedirect, requestRedirect: {hostname: example.test}}]}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: shop, namespace: shop, creationTimestamp: "2021-01-01T00:00:00Z"}
spec:
  parentRefs: [{kind: ListenerSet, name: shop}]
  hostnames: []
  rules: [{matches: [{path: {value: /}}], filters: [{type: RequestRedirect, requestRedirect: {hostname: example.test}}]}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: by-set, namespace: rival, creationTimestamp: "2022-01-01T00:00:00Z"}
spec:
  parentRefs: [{kind: ListenerSet, name: rival, sectionName: blog}]
  hostnames: []
  rules: [{matches: [{path: {value: /login}}], filters: [{type: RequestRedirect, requestRedirect: {hostname: example.test}}]}]
---
# The Gateway is no way onto the host of a ListenerSet.
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: by-gateway, namespace: rival, creationTimestamp: "2022-01-01T00:00:00Z"}
spec:
  parentRefs: [{name: kong, namespace: kong}]
  hostnames: [shop.test]
  rules: [{matches: [{path: {value: /login}}], filters: [{type: RequestRedirect, requestRedirect: {hostname: example.test}}]}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: outsider, namespace: outsider, creationTimestamp: "2023-01-01T00:00:00Z"}
spec:
  parentRefs: [{kind: ListenerSet, name: outsider}]
  hostnames: []
  rules: [{matches: [{path: {value: /}}], filters: [{type: RequestRedirect, requestRedirect: {hostname: example.test}}]}]
