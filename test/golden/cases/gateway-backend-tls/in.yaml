# A backend whose policy Kong cannot enforce is not reached.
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
kind: ConfigMap
metadata: {name: ca, namespace: shop}
data:
  ca.crt: |
    -----BEGIN CERTIFICATE-----
    MIIBVjCB/aADAgECAhRGhoa2KORO99WQ5A3+F1Er2vV+yDAKBggqhkjOPQQDAjAS
    MRAwDgYDVQQDDAd0ZXN0LWNhMCAXDTI3MDEwMjA3MzAzNloYDzIxMjYxMjA5MDcz
    MDM2WjASMRAwDgYDVQQDDAd0ZXN0LWNhMFkwEwYHKoZIzj0CAQYIKoZIzj0DAQcD
    QgAEEHBwPo+X9lL9Bdn3LeHBeN3UwJ5r6x9ht9JkaPJmiSEASbUFPPaxjZUGsth8
    Ohm4Dplpn1ATP+waV4KBQAnuB6MvMC0wDAYDVR0TBAUwAwEB/zAdBgNVHQ4EFgQU
    xPcKR4NrJhg8BgYxqmhsjzbKzb4wCgYIKoZIzj0EAwIDSAAwRQIgNBvh180q34IY
    JiwJ42T7XSP7d+r14dXvH54MbQdpA/ICIQDgPoGuNFVMVGy/9U6XTHnW7eDT63s0
    mId0oka/oZoiFw==
    -----END CERTIFICATE-----
---
apiVersion: v1
kind: Service
metadata: {name: api, namespace: shop}
spec: {ports: [{port: 80}]}
---
apiVersion: v1
kind: Service
metadata: {name: spiffe, namespace: shop}
spec: {ports: [{port: 80}]}
---
apiVersion: gateway.networking.k8s.io/v1
kind: BackendTLSPolicy
metadata: {name: first, namespace: shop}
spec:
  targetRefs: [{group: "", kind: Service, name: api}]
  validation: {hostname: inner.test, caCertificateRefs: [{group: "", kind: ConfigMap, name: ca}]}
---
apiVersion: gateway.networking.k8s.io/v1
kind: BackendTLSPolicy
metadata: {name: second, namespace: shop}
spec:
  targetRefs: [{group: "", kind: Service, name: api}]
  validation: {hostname: inner.test, wellKnownCACertificates: System}
---
apiVersion: gateway.networking.k8s.io/v1
kind: BackendTLSPolicy
metadata: {name: spiffe, namespace: shop}
spec:
  targetRefs: [{group: "", kind: Service, name: spiffe}]
  validation: {hostname: inner.test, caCertificateRefs: [{group: "", kind: ConfigMap, name: ca}], subjectAltNames: [{type: URI, uri: "spiffe://shop/api"}]}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: app, namespace: shop}
spec:
  parentRefs: [{name: kong, namespace: kong}]
  hostnames: [shop.test]
  rules:
  - backendRefs: [{name: api, port: 80}]
  - matches: [{path: {value: /spiffe}}]
    backendRefs: [{name: spiffe, port: 80}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: GRPCRoute
metadata: {name: grpc, namespace: shop}
spec:
  parentRefs: [{name: kong, namespace: kong}]
  hostnames: [grpc.test]
  rules:
  - backendRefs: [{name: api, port: 80}]
