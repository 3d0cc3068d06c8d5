# Who may attach to which listener, for which hosts.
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
  - {name: pay, port: 80, protocol: HTTP, hostname: pay.test, allowedRoutes: {namespaces: {from: Selector, selector: {matchLabels: {team: pay}}}}}
  - {name: https, port: 443, protocol: HTTPS, hostname: shop.test, tls: {certificateRefs: [{name: cert}]}, allowedRoutes: {namespaces: {from: All}}}
  - {name: borrowed, port: 443, protocol: HTTPS, hostname: other.test, tls: {certificateRefs: [{name: cert, namespace: shop}]}}
  - {name: odd, port: 81, protocol: SCTP}
  - {name: tcp, port: 82, protocol: TCP, allowedRoutes: {kinds: [{kind: HTTPRoute}]}}
---
apiVersion: v1
kind: Secret
metadata: {name: cert, namespace: kong}
stringData:
  tls.crt: |
    -----BEGIN CERTIFICATE-----
    MIIBVjCB/qADAgECAhR9e+hxBD/rcEC6ge4MTvBzFK/BQjAKBggqhkjOPQQDAjAU
    MRIwEAYDVQQDDAlzaG9wLnRlc3QwIBcNMjcwMTAyMDczMDM2WhgPMjEyNjEyMDkw
    NzMwMzZaMBQxEjAQBgNVBAMMCXNob3AudGVzdDBZMBMGByqGSM49AgEGCCqGSM49
    AwEHA0IABGTw9sJx8e34+5NNbuk87z97TUJP6H/8a2iwUunvrOXJVT7gDmS0Dyzc
    tlYtTrgJvLNOkrXxx3gyWvX7ltWN5NyjLDAqMAkGA1UdEwQCMAAwHQYDVR0OBBYE
    FINepaEtvu/xIuEqXC4zLXaA4h8VMAoGCCqGSM49BAMCA0cAMEQCIDUVyxUMNyUS
    QgiCqLdUqC4Uj2vgQT40e8/0OedA+ZutAiA4KoC3/fbGdxzDjcST8RsXCL6VEtWT
    4+cT6PXhfWI7aQ==
    -----END CERTIFICATE-----
  tls.key: |
    -----BEGIN PRIVATE KEY-----
    MIGHAgEAMBMGByqGSM49AgEGCCqGSM49AwEHBG0wawIBAQQgAy/zxJgl5HK0nXNy
    w6PO5v+mhuV7HoT1HuTwV8Y+k7ChRANCAARk8PbCcfHt+PuTTW7pPO8/e01CT+h/
    /GtosFLp76zlyVU+4A5ktA8s3LZWLU64CbyzTpK18cd4Mlr1+5bVjeTc
    -----END PRIVATE KEY-----
---
apiVersion: v1
kind: Namespace
metadata: {name: pay, labels: {team: pay}}

---
apiVersion: v1
kind: Service
metadata: {name: api, namespace: shop}
spec: {ports: [{port: 80}]}
---
apiVersion: v1
kind: Service
metadata: {name: api, namespace: pay}
spec: {ports: [{port: 80}]}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: pay, namespace: pay}
spec:
  parentRefs: [{name: kong, namespace: kong, sectionName: pay}]
  rules:
  - matches: [{path: {value: /pay}}]
    backendRefs: [{name: api, port: 80}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: anywhere, namespace: shop}
spec:
  parentRefs: [{name: kong, namespace: kong, sectionName: http}]
  rules:
  - backendRefs: [{name: api, port: 80}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: secure, namespace: shop}
spec:
  parentRefs: [{name: kong, namespace: kong, port: 443}]
  hostnames: [shop.test]
  rules:
  - backendRefs: [{name: api, port: 80}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: intruder, namespace: shop}
spec:
  parentRefs: [{name: kong, namespace: kong, sectionName: pay}]
  rules:
  - backendRefs: [{name: api, port: 80}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: squatter, namespace: shop}
spec:
  parentRefs: [{name: kong, namespace: kong}]
  hostnames: [pay.test]
  rules:
  - backendRefs: [{name: api, port: 80}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: lost, namespace: shop}
spec:
  parentRefs: [{name: kong, namespace: kong, sectionName: htpp}]
  rules:
  - backendRefs: [{name: api, port: 80}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: elsewhere, namespace: shop}
spec:
  parentRefs: [{name: kong, namespace: kong, sectionName: https}]
  hostnames: [else.test]
  rules:
  - backendRefs: [{name: api, port: 80}]
