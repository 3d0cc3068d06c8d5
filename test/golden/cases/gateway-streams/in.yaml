# One route for each port and server name. The oldest has it. A stream cannot pass a plugin that runs for HTTP only.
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
  - {name: tcp, port: 9000, protocol: TCP, allowedRoutes: {namespaces: {from: All}}}
  - {name: udp, port: 9000, protocol: UDP, allowedRoutes: {namespaces: {from: All}}}
  - {name: bypass, port: 9001, protocol: TCP, allowedRoutes: {namespaces: {from: All}}}
  - {name: tls, port: 9443, protocol: TLS, tls: {mode: Passthrough}, allowedRoutes: {namespaces: {from: All}}}
---
apiVersion: v1
kind: Service
metadata: {name: api, namespace: shop}
spec: {ports: [{port: 80}]}
---
apiVersion: gateway.networking.k8s.io/v1
kind: TCPRoute
metadata: {name: first, namespace: shop}
spec:
  parentRefs: [{name: kong, namespace: kong, port: 9000}]
  rules:
  - backendRefs: [{name: api, port: 80}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: TCPRoute
metadata: {name: second, namespace: shop}
spec:
  parentRefs: [{name: kong, namespace: kong, port: 9000}]
  rules:
  - backendRefs: [{name: api, port: 80}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: UDPRoute
metadata: {name: dns, namespace: shop}
spec:
  parentRefs: [{name: kong, namespace: kong}]
  rules:
  - backendRefs: [{name: api, port: 80}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: TLSRoute
metadata: {name: db, namespace: shop}
spec:
  parentRefs: [{name: kong, namespace: kong}]
  hostnames: [db.test]
  rules:
  - backendRefs: [{name: api, port: 80}]
---
apiVersion: configuration.konghq.com/v1
kind: KongPlugin
metadata: {name: auth, namespace: shop}
plugin: key-auth
---
apiVersion: v1
kind: Service
metadata: {name: guarded, namespace: shop, annotations: {konghq.com/plugins: auth}}
spec: {ports: [{port: 80}]}
---
apiVersion: gateway.networking.k8s.io/v1
kind: TCPRoute
metadata: {name: bypass, namespace: shop}
spec:
  parentRefs: [{name: kong, namespace: kong, port: 9001}]
  rules:
  - backendRefs: [{name: guarded, port: 80}]
