# Copies of one certificate become one entity. A server name stays with the oldest Ingress, and a
# key that does not fit is refused. The keys here were made for this test.
apiVersion: v1
kind: Service
metadata:
  name: api
  namespace: shop
spec:
  ports: [{name: http, port: 80}]
---
apiVersion: v1
kind: Service
metadata:
  name: api
  namespace: blog
spec:
  ports: [{name: http, port: 80}]
---
apiVersion: v1
kind: Secret
metadata:
  name: tls
  namespace: shop
  creationTimestamp: "2026-01-01T00:00:00Z"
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
  name: copy
  namespace: blog
  creationTimestamp: "2026-01-02T00:00:00Z"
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
  name: own
  namespace: blog
stringData:
  tls.crt: |
    -----BEGIN CERTIFICATE-----
    MIIBWjCCAQCgAwIBAgIUFEH6w+31zyufrIE0HkWrcgnwVocwCgYIKoZIzj0EAwIw
    FTETMBEGA1UEAwwKb3RoZXIudGVzdDAgFw0yNzAxMDIwNzMwMzZaGA8yMTI2MTIw
    OTA3MzAzNlowFTETMBEGA1UEAwwKb3RoZXIudGVzdDBZMBMGByqGSM49AgEGCCqG
    SM49AwEHA0IABP90I6QzSjrxHG88IC4QfUc1zXgFOPPuKyKxclYGV5UqWFU3Lj0k
    Qz3mxeSwoh5+dTEH2MGLBoH1yixzpPdnMDWjLDAqMAkGA1UdEwQCMAAwHQYDVR0O
    BBYEFI1N7OX3132ZDi0MjH1h5qJAPcsoMAoGCCqGSM49BAMCA0gAMEUCIA27R7Vv
    SR9foicKU1NZdSPnJ4mxy6taCRPYJbF5Qmf8AiEA2kbUtT850LX7XQGbVBmaRyF4
    1wIcM6ZoSdQSY+YmUm8=
    -----END CERTIFICATE-----
  tls.key: |
    -----BEGIN PRIVATE KEY-----
    MIGHAgEAMBMGByqGSM49AgEGCCqGSM49AwEHBG0wawIBAQQgiAE1TduaQ3eYxlp7
    iuEGiWnLg82A5A+WgpMUfyYZftahRANCAAT/dCOkM0o68RxvPCAuEH1HNc14BTjz
    7isisXJWBleVKlhVNy49JEM95sXksKIefnUxB9jBiwaB9cosc6T3ZzA1
    -----END PRIVATE KEY-----
---
apiVersion: v1
kind: Secret
metadata:
  name: mismatched
  namespace: blog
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
    MIGHAgEAMBMGByqGSM49AgEGCCqGSM49AwEHBG0wawIBAQQgiAE1TduaQ3eYxlp7
    iuEGiWnLg82A5A+WgpMUfyYZftahRANCAAT/dCOkM0o68RxvPCAuEH1HNc14BTjz
    7isisXJWBleVKlhVNy49JEM95sXksKIefnUxB9jBiwaB9cosc6T3ZzA1
    -----END PRIVATE KEY-----
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: api
  namespace: shop
  creationTimestamp: "2026-01-01T00:00:00Z"
spec:
  ingressClassName: kong
  tls: [{hosts: [shop.test, "*.shop.test"], secretName: tls}]
  rules:
  - host: "shop.test"
    http:
      paths:
      - {path: '/', pathType: Prefix, backend: {service: {name: api, port: {number: 80}}}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: api
  namespace: blog
  creationTimestamp: "2026-01-02T00:00:00Z"
spec:
  ingressClassName: kong
  tls:
  - {hosts: [blog.test], secretName: copy}
  - {hosts: [shop.test], secretName: own}
  - {hosts: [a.test], secretName: mismatched}
  - {hosts: [b.test], secretName: absent}
  rules:
  - host: "blog.test"
    http:
      paths:
      - {path: '/', pathType: Prefix, backend: {service: {name: api, port: {number: 80}}}}
