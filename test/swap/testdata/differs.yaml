# The cases of docs/kic-differences.md. Some differ only on some routers.
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {namespace: shop, name: rewrite, annotations: {konghq.com/rewrite: /internal}}
spec:
  ingressClassName: kong
  rules:
    - host: rewrite.differs.test
      http:
        paths:
          - {path: /docs, pathType: Prefix, backend: {service: {name: internal, port: {number: 80}}}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {namespace: shop, name: stale-plugin, annotations: {konghq.com/plugins: deleted-last-year}}
spec:
  ingressClassName: kong
  rules:
    - host: stale-plugin.differs.test
      http:
        paths:
          - {path: /, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {namespace: shop, name: regexish}
spec:
  ingressClassName: kong
  rules:
    - host: regexish.differs.test
      http:
        paths:
          - {path: "/img/[0-9]+", pathType: Exact, backend: {service: {name: web, port: {number: 80}}}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {namespace: shop, name: dotted}
spec:
  ingressClassName: kong
  rules:
    - host: dotted.differs.test
      http:
        paths:
          - {path: /a.b, pathType: Exact, backend: {service: {name: web, port: {number: 80}}}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {namespace: shop, name: no-service}
spec:
  ingressClassName: kong
  rules:
    - host: no-service.differs.test
      http:
        paths:
          - {path: /, pathType: Prefix, backend: {service: {name: gone, port: {number: 80}}}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {namespace: shop, name: bad-annotation, annotations: {konghq.com/strip-path: "yes"}}
spec:
  ingressClassName: kong
  rules:
    - host: bad-annotation.differs.test
      http:
        paths:
          - {path: /, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {namespace: shop, name: force-ssl, annotations: {ingress.kubernetes.io/force-ssl-redirect: "true", konghq.com/protocols: "http,https"}}
spec:
  ingressClassName: kong
  rules:
    - host: force-ssl.differs.test
      http:
        paths:
          - {path: /, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}
---
{apiVersion: configuration.konghq.com/v1, kind: KongPlugin, metadata: {namespace: blog, name: auth}, plugin: key-auth}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {namespace: blog, name: boundary, annotations: {konghq.com/plugins: auth}}
spec:
  ingressClassName: kong
  rules:
    - host: boundary.differs.test
      http:
        paths:
          - {path: /, pathType: Prefix, backend: {service: {name: posts, port: {number: 80}}}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {namespace: blog, name: older}
spec:
  ingressClassName: kong
  rules:
    - host: host.differs.test
      http:
        paths:
          - {path: /, pathType: Prefix, backend: {service: {name: posts, port: {number: 80}}}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {namespace: shop, name: younger}
spec:
  ingressClassName: kong
  rules:
    - host: host.differs.test
      http:
        paths:
          - {path: /login, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {namespace: shop, name: upgrade-plain}
spec:
  parentRefs: [{namespace: kong, name: kong, sectionName: http}]
  hostnames: [upgrade.differs.test]
  rules:
    - filters: [{type: RequestRedirect, requestRedirect: {scheme: https, hostname: upgrade.differs.test, statusCode: 301}}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {namespace: shop, name: upgrade-secure}
spec:
  parentRefs: [{namespace: kong, name: kong, sectionName: https}]
  hostnames: [upgrade.differs.test]
  rules:
    - backendRefs: [{name: web, port: 80}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {namespace: shop, name: only-http}
spec:
  parentRefs: [{namespace: kong, name: kong, sectionName: http}]
  hostnames: [only-http.differs.test]
  rules:
    - backendRefs: [{name: web, port: 80}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {namespace: shop, name: only-https}
spec:
  parentRefs: [{namespace: kong, name: kong, sectionName: https}]
  hostnames: [only-https.differs.test]
  rules:
    - backendRefs: [{name: web, port: 80}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {namespace: shop, name: order}
spec:
  parentRefs: [{namespace: kong, name: kong}]
  hostnames: [order.differs.test]
  rules:
    - matches: [{headers: [{name: version, value: two}]}]
      backendRefs: [{name: web, port: 80}]
    - matches: [{path: {value: /docs}}]
      backendRefs: [{name: docs, port: 80}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {namespace: shop, name: query}
spec:
  parentRefs: [{namespace: kong, name: kong}]
  hostnames: [query.differs.test]
  rules:
    - matches: [{queryParams: [{name: v, value: two}]}]
      backendRefs: [{name: docs, port: 80}]
    - matches: [{path: {value: /open}}]
      backendRefs: [{name: web, port: 80}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {namespace: shop, name: prefix-redirect}
spec:
  parentRefs: [{namespace: kong, name: kong}]
  hostnames: [prefix-redirect.differs.test]
  rules:
    - matches: [{path: {value: /old}}]
      filters: [{type: RequestRedirect, requestRedirect: {scheme: https, hostname: new.test, path: {type: ReplacePrefixMatch, replacePrefixMatch: /new}}}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {namespace: shop, name: no-backend}
spec:
  parentRefs: [{namespace: kong, name: kong}]
  hostnames: [no-backend.differs.test]
  rules:
    - backendRefs: [{name: gone, port: 80}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {namespace: shop, name: mirror}
spec:
  parentRefs: [{namespace: kong, name: kong}]
  hostnames: [mirror.differs.test]
  rules:
    - filters: [{type: RequestMirror, requestMirror: {backendRef: {name: docs, port: 80}}}]
      backendRefs: [{name: web, port: 80}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {namespace: shop, name: mixed-backends}
spec:
  parentRefs: [{namespace: kong, name: kong}]
  hostnames: [mixed-backends.differs.test]
  rules:
    - backendRefs: [{name: web, port: 80}, {name: guarded, port: 80}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {namespace: shop, name: parameters}
spec:
  gatewayClassName: kong
  infrastructure: {parametersRef: {group: example.test, kind: Settings, name: small}}
  listeners: [{name: http, port: 80, protocol: HTTP, hostname: parameters.differs.test}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {namespace: shop, name: parameters}
spec:
  parentRefs: [{name: parameters}]
  hostnames: [parameters.differs.test]
  rules:
    - backendRefs: [{name: web, port: 80}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {namespace: shop, name: isolated}
spec:
  gatewayClassName: kong
  listeners:
    - {name: wide, port: 80, protocol: HTTP, hostname: "*.isolated.test"}
    - {name: own, port: 80, protocol: HTTP, hostname: own.isolated.test}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {namespace: shop, name: wide}
spec:
  parentRefs: [{name: isolated, sectionName: wide}]
  hostnames: ["*.isolated.test"]
  rules:
    - backendRefs: [{name: web, port: 80}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {namespace: shop, name: keep-scheme}
spec:
  parentRefs: [{namespace: kong, name: kong}]
  hostnames: [keep-scheme.differs.test]
  rules:
    - filters: [{type: RequestRedirect, requestRedirect: {hostname: new.test}}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {namespace: shop, name: slash}
spec:
  parentRefs: [{namespace: kong, name: kong}]
  hostnames: [slash.differs.test]
  rules:
    - matches: [{path: {value: /a/}}]
      backendRefs: [{name: web, port: 80}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {namespace: shop, name: post-only, annotations: {konghq.com/methods: POST}}
spec:
  parentRefs: [{namespace: kong, name: kong}]
  hostnames: [post-only.differs.test]
  rules:
    - backendRefs: [{name: web, port: 80}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {namespace: shop, name: two-kinds}
spec:
  parentRefs: [{namespace: kong, name: kong}]
  hostnames: [two-kinds.differs.test]
  rules:
    - matches: [{path: {value: /a/b}}]
      backendRefs: [{name: web, port: 80}]
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {namespace: shop, name: two-kinds}
spec:
  ingressClassName: kong
  rules:
    - host: two-kinds.differs.test
      http:
        paths:
          - {path: /a, pathType: Prefix, backend: {service: {name: docs, port: {number: 80}}}}
