# Weights are per backend, and an invalid backend fails its share.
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
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: {name: api, namespace: shop, labels: {kubernetes.io/service-name: api}}
addressType: IPv4
ports: [{port: 8080}]
endpoints: [{addresses: [10.0.0.1]}, {addresses: [10.0.0.2]}, {addresses: [10.0.0.3]}]
---
apiVersion: v1
kind: Service
metadata: {name: canary, namespace: shop}
spec: {ports: [{port: 80}]}
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: {name: canary, namespace: shop, labels: {kubernetes.io/service-name: canary}}
addressType: IPv4
ports: [{port: 8080}]
endpoints: [{addresses: [10.0.1.1]}]
---
apiVersion: v1
kind: Service
metadata: {name: idle, namespace: shop}
spec: {ports: [{port: 80}]}
---
apiVersion: v1
kind: Service
metadata: {name: slow, namespace: shop, annotations: {konghq.com/retries: "1"}}
spec: {ports: [{port: 80}]}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: app, namespace: shop}
spec:
  parentRefs: [{name: kong, namespace: kong}]
  rules:
  - matches: [{path: {value: /split}}]
    backendRefs: [{name: api, port: 80, weight: 80}, {name: canary, port: 80, weight: 20}]
    timeouts: {request: 5s}
  - matches: [{path: {value: /partly}}]
    backendRefs: [{name: canary, port: 80, weight: 2}, {name: api, namespace: billing, port: 80}, {name: idle, port: 80}]
  - matches: [{path: {value: /unlike}}]
    backendRefs: [{name: canary, port: 80}, {name: slow, port: 80}]
  - matches: [{path: {value: /nobody}}]
    backendRefs: [{name: api, port: 80, weight: 0}]
