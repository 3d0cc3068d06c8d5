# What both controllers must serve alike. The test makes the Services.
{apiVersion: configuration.konghq.com/v1, kind: KongPlugin, metadata: {namespace: shop, name: auth}, plugin: key-auth}
---
{apiVersion: configuration.konghq.com/v1, kind: KongPlugin, metadata: {namespace: shop, name: staff}, plugin: acl, config: {allow: [staff]}}
---
{apiVersion: configuration.konghq.com/v1, kind: KongPlugin, metadata: {namespace: shop, name: free}, plugin: rate-limiting, config: {minute: 1000000, policy: local}}
---
{apiVersion: configuration.konghq.com/v1, kind: KongPlugin, metadata: {namespace: shop, name: gold}, plugin: rate-limiting, config: {minute: 2000000, policy: local}}
---
{apiVersion: configuration.konghq.com/v1, kind: KongPlugin, metadata: {namespace: platform, name: mark}, plugin: response-transformer, config: {add: {headers: ["X-Test:marked"]}}}
---
apiVersion: gateway.networking.k8s.io/v1beta1
kind: ReferenceGrant
metadata: {namespace: platform, name: shop}
spec:
  from: [{group: networking.k8s.io, kind: Ingress, namespace: shop}]
  to: [{group: configuration.konghq.com, kind: KongPlugin}]
---
apiVersion: gateway.networking.k8s.io/v1beta1
kind: ReferenceGrant
metadata: {namespace: shop, name: partners}
spec:
  from: [{group: configuration.konghq.com, kind: KongConsumer, namespace: partners}]
  to: [{group: configuration.konghq.com, kind: KongPlugin}]
---
{apiVersion: configuration.konghq.com/v1beta1, kind: KongUpstreamPolicy, metadata: {namespace: shop, name: sticky}, spec: {algorithm: least-connections}}
---
{apiVersion: v1, kind: Secret, metadata: {namespace: shop, name: alice, labels: {konghq.com/credential: key-auth}}, stringData: {key: alice}}
---
{apiVersion: v1, kind: Secret, metadata: {namespace: shop, name: staff, labels: {konghq.com/credential: acl}}, stringData: {group: staff}}
---
apiVersion: configuration.konghq.com/v1
kind: KongConsumer
metadata: {namespace: shop, name: alice, annotations: {kubernetes.io/ingress.class: kong, konghq.com/plugins: gold}}
username: alice
credentials: [alice, staff]
---
{apiVersion: v1, kind: Secret, metadata: {namespace: shop, name: bob, labels: {konghq.com/credential: key-auth}}, stringData: {key: bob}}
---
apiVersion: configuration.konghq.com/v1
kind: KongConsumer
metadata: {namespace: shop, name: bob, annotations: {kubernetes.io/ingress.class: kong}}
username: bob
credentials: [bob]
---
{apiVersion: v1, kind: Secret, metadata: {namespace: partners, name: acme, labels: {konghq.com/credential: key-auth}}, stringData: {key: acme}}
---
apiVersion: configuration.konghq.com/v1
kind: KongConsumer
metadata: {namespace: partners, name: acme, annotations: {kubernetes.io/ingress.class: kong}}
username: acme
credentials: [acme]
---
# shop does not admit this consumer, so kongrant confines shop's routes with an acl.
{apiVersion: v1, kind: Secret, metadata: {namespace: blog, name: carol, labels: {konghq.com/credential: key-auth}}, stringData: {key: carol}}
---
apiVersion: configuration.konghq.com/v1
kind: KongConsumer
metadata: {namespace: blog, name: carol, annotations: {kubernetes.io/ingress.class: kong}}
username: carol
credentials: [carol]
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {namespace: shop, name: paths}
spec:
  ingressClassName: kong
  rules:
    - host: paths.same.test
      http:
        paths:
          - {path: /, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}
          - {path: /docs, pathType: Prefix, backend: {service: {name: docs, port: {number: 80}}}}
          - {path: /exact, pathType: Exact, backend: {service: {name: docs, port: {number: 80}}}}
          - {path: /start, pathType: ImplementationSpecific, backend: {service: {name: docs, port: {number: 80}}}}
          - {path: '/~/items/[0-9]+$', pathType: ImplementationSpecific, backend: {service: {name: docs, port: {number: 80}}}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {namespace: shop, name: strip, annotations: {konghq.com/strip-path: "true"}}
spec:
  ingressClassName: kong
  rules:
    - host: strip.same.test
      http:
        paths:
          - {path: /api, pathType: Prefix, backend: {service: {name: based, port: {number: 80}}}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {namespace: shop, name: tiers, annotations: {konghq.com/plugins: "auth,free"}}
spec:
  ingressClassName: kong
  rules:
    - host: tiers.same.test
      http:
        paths:
          - {path: /, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {namespace: shop, name: staff, annotations: {konghq.com/plugins: staff}}
spec:
  ingressClassName: kong
  rules:
    - host: staff.same.test
      http:
        paths:
          - {path: /, pathType: Prefix, backend: {service: {name: guarded, port: {number: 80}}}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {namespace: shop, name: shared, annotations: {konghq.com/plugins: "platform:mark"}}
spec:
  ingressClassName: kong
  rules:
    - host: shared.same.test
      http:
        paths:
          - {path: /, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {namespace: shop, name: secure, annotations: {konghq.com/protocols: https, konghq.com/https-redirect-status-code: "308"}}
spec:
  ingressClassName: kong
  rules:
    - host: secure.same.test
      http:
        paths:
          - {path: /, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {namespace: shop, name: methods, annotations: {konghq.com/methods: POST}}
spec:
  ingressClassName: kong
  rules:
    - host: methods.same.test
      http:
        paths:
          - {path: /, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {namespace: shop, name: rules}
spec:
  parentRefs: [{namespace: kong, name: kong}]
  hostnames: [rules.same.test]
  rules:
    - matches: [{path: {value: /}}]
      backendRefs: [{name: web, port: 80}]
    - matches: [{path: {value: /docs}}]
      backendRefs: [{name: docs, port: 80}]
    - matches: [{path: {type: Exact, value: /private}}]
      backendRefs: [{name: guarded, port: 80}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {namespace: shop, name: split}
spec:
  parentRefs: [{namespace: kong, name: kong}]
  hostnames: [split.same.test]
  rules:
    - backendRefs: [{name: web, port: 80, weight: 3}, {name: web-canary, port: 80, weight: 1}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {namespace: shop, name: filters}
spec:
  parentRefs: [{namespace: kong, name: kong}]
  hostnames: [filters.same.test]
  rules:
    - matches: [{path: {value: /old}}]
      filters:
        - {type: URLRewrite, urlRewrite: {path: {type: ReplacePrefixMatch, replacePrefixMatch: /new}}}
        - {type: RequestHeaderModifier, requestHeaderModifier: {set: [{name: X-Test, value: set}]}}
      backendRefs: [{name: web, port: 80}]
    - matches: [{path: {value: /root}}]
      filters: [{type: URLRewrite, urlRewrite: {path: {type: ReplacePrefixMatch, replacePrefixMatch: /}}}]
      backendRefs: [{name: web, port: 80}]
    - matches: [{path: {value: /host}}]
      filters: [{type: URLRewrite, urlRewrite: {hostname: inner.test}}]
      backendRefs: [{name: web, port: 80}]
    - matches: [{path: {value: /key}}]
      filters: [{type: ExtensionRef, extensionRef: {group: configuration.konghq.com, kind: KongPlugin, name: auth}}]
      backendRefs: [{name: web, port: 80}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {namespace: shop, name: moved}
spec:
  parentRefs: [{namespace: kong, name: kong}]
  hostnames: [moved.same.test]
  rules:
    - filters: [{type: RequestRedirect, requestRedirect: {scheme: https, hostname: new.test, statusCode: 301}}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {namespace: shop, name: hosts, annotations: {konghq.com/plugins: auth}}
spec:
  parentRefs: [{namespace: kong, name: kong}]
  hostnames: [one.same.test, two.same.test, "*.wild.same.test"]
  rules:
    - matches: [{path: {value: /a}}, {path: {value: /b}}]
      backendRefs: [{name: web, port: 80}]
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {namespace: shop, name: pair, annotations: {konghq.com/plugins: auth}}
spec:
  ingressClassName: kong
  rules:
    - host: pair.same.test
      http:
        paths:
          - {path: /a, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}
          - {path: /b, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}
---
# It gets no requests, but must keep its route and service.
apiVersion: gateway.networking.k8s.io/v1
kind: GRPCRoute
metadata: {namespace: shop, name: rpc}
spec:
  parentRefs: [{namespace: kong, name: kong, sectionName: https}]
  hostnames: [rpc.same.test]
  rules:
    - matches: [{method: {service: shop.Orders}}]
      backendRefs: [{name: guarded, port: 80}]
