# A Service verifies its backend and shows a client certificate. One that asks for verification
# which Kong cannot give is blocked. The keys here were made for this test.
apiVersion: v1
kind: Secret
metadata:
  name: client
  namespace: shop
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
kind: Secret
metadata:
  name: ca
  namespace: shop
  labels:
    konghq.com/ca-cert: "true"
  annotations:
    kubernetes.io/ingress.class: "kong"
stringData:
  id: cce8c384-721f-4f58-85dd-50834e3e733a
  cert: |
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
kind: ConfigMap
metadata:
  name: ca-copy # It needs no ingress class.
  namespace: shop
  labels:
    konghq.com/ca-cert: "true"
data:
  id: cce8c384-721f-4f58-85dd-50834e3e733a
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
metadata:
  name: api
  namespace: shop
  annotations:
    konghq.com/protocol: "https"
    konghq.com/tls-verify: "true"
    konghq.com/tls-verify-depth: "2"
    konghq.com/ca-certificates-secrets: "ca"
    konghq.com/ca-certificates-configmaps: "ca-copy"
    konghq.com/client-cert: "client"
spec:
  ports: [{name: http, port: 80}]
---
apiVersion: v1
kind: Service
metadata:
  name: cleartext
  namespace: shop
  annotations:
    konghq.com/tls-verify: "true"
spec:
  ports: [{name: http, port: 80}]
---
apiVersion: v1
kind: Service
metadata:
  name: no-ca
  namespace: shop
  annotations:
    konghq.com/protocol: "https"
    konghq.com/tls-verify: "true"
    konghq.com/ca-certificates-secrets: "absent"
spec:
  ports: [{name: http, port: 80}]
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: api
  namespace: shop
spec:
  ingressClassName: kong
  rules:
  - host: "shop.test"
    http:
      paths:
      - {path: '/api', pathType: ImplementationSpecific, backend: {service: {name: api, port: {number: 80}}}}
      - {path: '/cleartext', pathType: ImplementationSpecific, backend: {service: {name: cleartext, port: {number: 80}}}}
      - {path: '/no-ca', pathType: ImplementationSpecific, backend: {service: {name: no-ca, port: {number: 80}}}}
