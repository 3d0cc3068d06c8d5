# Routes, aliases and certificates keep only the hosts of their namespace.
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
apiVersion: v1
kind: Secret
metadata: {name: cert, namespace: shop}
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
kind: ConfigMap
metadata: {name: owners, namespace: kong}
data:
  ownership.yaml: |
    shop: [shop.test, "*.shop.test"]
    pay: [pay.test]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: app, namespace: shop}
spec:
  parentRefs: [{name: kong, namespace: kong}]
  hostnames: [a.b.shop.test, pay.test]
  rules:
  - backendRefs: [{name: api, port: 80}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: wider, namespace: shop}
spec:
  parentRefs: [{name: kong, namespace: kong}]
  hostnames: ["*.test"]
  rules:
  - backendRefs: [{name: api, port: 80}]
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {name: hostless, namespace: shop}
spec:
  parentRefs: [{name: kong, namespace: kong}]
  rules:
  - backendRefs: [{name: api, port: 80}]
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: aliased, namespace: shop, annotations: {konghq.com/host-aliases: "PAY.test:80, www.shop.test"}}
spec:
  ingressClassName: kong
  tls: [{secretName: cert, hosts: [shop.test, pay.test]}]
  rules:
  - host: "shop.test"
    http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: api, port: {number: 80}}}}]}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: hostless, namespace: shop}
spec:
  ingressClassName: kong
  rules:
  - host: ""
    http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: api, port: {number: 80}}}}]}
