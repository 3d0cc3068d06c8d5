# A longer path beats a header, which Kong by itself would not do. This router cannot match a query.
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
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: app, namespace: shop}
spec:
  parentRefs: [{name: kong, namespace: kong}]
  hostnames: [shop.test]
  rules:
  - matches: [{headers: [{name: Version, value: two}]}]
    backendRefs: [{name: canary, port: 80}]
  - name: admin
    matches: [{path: {value: /admin}}]
    backendRefs: [{name: api, port: 80}]
  - matches: [{path: {type: Exact, value: /search}, queryParams: [{name: beta, value: "1"}]}]
    backendRefs: [{name: api, port: 80}]
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: old, namespace: shop}
spec:
  ingressClassName: kong
  rules:
  - host: "shop.test"
    http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: api, port: {number: 80}}}}]}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: apart, namespace: shop}
spec:
  ingressClassName: kong
  rules:
  - host: "apart.test"
    http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: api, port: {number: 80}}}}]}
---
apiVersion: v1
kind: Service
metadata: {name: api, namespace: shop}
spec: {ports: [{port: 80}]}
---
apiVersion: v1
kind: Service
metadata: {name: canary, namespace: shop}
spec: {ports: [{port: 80}]}
