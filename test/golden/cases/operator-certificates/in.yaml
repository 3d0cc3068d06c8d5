# Secrets and certificates across namespaces. Namespaces granted, named, denied and revoked have a grant for the
# kind, one by name, none, and one that is being deleted. The keys here were made for this test.
apiVersion: v1
kind: Secret
metadata: {namespace: pki, name: ecdsa}
stringData:
  tls.crt: |
    -----BEGIN CERTIFICATE-----
    MIIBfzCCASWgAwIBAgIURTBjV3Dh6VBna2leNBgi7O+9AgUwCgYIKoZIzj0EAwIw
    FDESMBAGA1UEAwwJc2hvcC50ZXN0MCAXDTI3MDEwMjA3NTg0NFoYDzIxMjYxMjA5
    MDc1ODQ0WjAUMRIwEAYDVQQDDAlzaG9wLnRlc3QwWTATBgcqhkjOPQIBBggqhkjO
    PQMBBwNCAARYNnXpryyuYrxWVkG9438ZLs9ckBk+SiTm0KwjtmrmsuRmqwX8S3HY
    CSHawSk57HEj1IGEziJIZyUyjo0m2bR/o1MwUTAdBgNVHQ4EFgQU+Zeksrx0VrVC
    SJU39ZFUpH8KRN8wHwYDVR0jBBgwFoAU+Zeksrx0VrVCSJU39ZFUpH8KRN8wDwYD
    VR0TAQH/BAUwAwEB/zAKBggqhkjOPQQDAgNIADBFAiEA6s2ELXmQxcSHR5WLMMKu
    RdUK+30ZoCzWmBUe8LbR5xICIEti6TsifwQF5MMbS2ta4grmA/AwlJ+cnJWeaQky
    KIDv
    -----END CERTIFICATE-----
  tls.key: |
    -----BEGIN PRIVATE KEY-----
    MIGHAgEAMBMGByqGSM49AgEGCCqGSM49AwEHBG0wawIBAQQgSWhIBd7u/4gz1kLl
    lQMqerIa69nG5EJTKOAXGEScdHuhRANCAARYNnXpryyuYrxWVkG9438ZLs9ckBk+
    SiTm0KwjtmrmsuRmqwX8S3HYCSHawSk57HEj1IGEziJIZyUyjo0m2bR/
    -----END PRIVATE KEY-----
---
apiVersion: v1
kind: Secret
metadata: {namespace: pki, name: ed25519}
stringData:
  tls.crt: |
    -----BEGIN CERTIFICATE-----
    MIIBPjCB8aADAgECAhQxoIeyHcla0LMgkxUkysh7de615TAFBgMrZXAwFDESMBAG
    A1UEAwwJc2hvcC50ZXN0MCAXDTI3MDEwMjA3NTg0NFoYDzIxMjYxMjA5MDc1ODQ0
    WjAUMRIwEAYDVQQDDAlzaG9wLnRlc3QwKjAFBgMrZXADIQCTQlysO5MiuXuSzdCu
    sOpfJgJ1EK08HTzySMHHs+rbTqNTMFEwHQYDVR0OBBYEFLfAN6j+qZMznMnUg3Ru
    gMu/z/MQMB8GA1UdIwQYMBaAFLfAN6j+qZMznMnUg3RugMu/z/MQMA8GA1UdEwEB
    /wQFMAMBAf8wBQYDK2VwA0EAeJjPV8aMDp/SvQW0b4cKkiB7z7kPAUBh6vkmXf9f
    eA3sTMI+EM1vW5uyeYl288PpIXjyG3w/wr7qUzdDx+Q1DQ==
    -----END CERTIFICATE-----
  tls.key: |
    -----BEGIN PRIVATE KEY-----
    MC4CAQAwBQYDK2VwBCIEIE/IbJTf0O3bxb1A8vgaH28H5+4LYWyLw7d+Xilbw+RX
    -----END PRIVATE KEY-----
  ca.crt: |
    -----BEGIN CERTIFICATE-----
    MIIBPjCB8aADAgECAhQxoIeyHcla0LMgkxUkysh7de615TAFBgMrZXAwFDESMBAG
    A1UEAwwJc2hvcC50ZXN0MCAXDTI3MDEwMjA3NTg0NFoYDzIxMjYxMjA5MDc1ODQ0
    WjAUMRIwEAYDVQQDDAlzaG9wLnRlc3QwKjAFBgMrZXADIQCTQlysO5MiuXuSzdCu
    sOpfJgJ1EK08HTzySMHHs+rbTqNTMFEwHQYDVR0OBBYEFLfAN6j+qZMznMnUg3Ru
    gMu/z/MQMB8GA1UdIwQYMBaAFLfAN6j+qZMznMnUg3RugMu/z/MQMA8GA1UdEwEB
    /wQFMAMBAf8wBQYDK2VwA0EAeJjPV8aMDp/SvQW0b4cKkiB7z7kPAUBh6vkmXf9f
    eA3sTMI+EM1vW5uyeYl288PpIXjyG3w/wr7qUzdDx+Q1DQ==
    -----END CERTIFICATE-----
---
apiVersion: configuration.konghq.com/v1alpha1
kind: KongCertificate
metadata: {namespace: pki, name: shared}
spec: {cert: "{vault://env/shared-cert}", key: "{vault://env/shared-key}"}
---
apiVersion: configuration.konghq.com/v1alpha1
kind: KongCACertificate
metadata: {namespace: pki, name: shared}
spec: {type: secretRef, secretRef: {name: ed25519}}
---
apiVersion: configuration.konghq.com/v1alpha1
kind: KongReferenceGrant
metadata: {namespace: pki, name: granted}
spec:
  from: [{group: configuration.konghq.com, kind: KongCertificate, namespace: granted}, {group: configuration.konghq.com, kind: KongCACertificate, namespace: granted}, {group: configuration.konghq.com, kind: KongService, namespace: granted}, {group: configuration.konghq.com, kind: KongSNI, namespace: granted}]
  to: [{group: core, kind: Secret}, {group: configuration.konghq.com, kind: KongCertificate}, {group: configuration.konghq.com, kind: KongCACertificate}]
---
apiVersion: configuration.konghq.com/v1alpha1
kind: KongReferenceGrant
metadata: {namespace: pki, name: named}
spec:
  from: [{group: configuration.konghq.com, kind: KongCertificate, namespace: named}, {group: configuration.konghq.com, kind: KongCACertificate, namespace: named}, {group: configuration.konghq.com, kind: KongService, namespace: named}, {group: configuration.konghq.com, kind: KongSNI, namespace: named}]
  to: [{group: core, kind: Secret, name: ecdsa}, {group: core, kind: Secret, name: ed25519}, {group: configuration.konghq.com, kind: KongCertificate, name: shared}, {group: configuration.konghq.com, kind: KongCACertificate, name: shared}]
---
apiVersion: configuration.konghq.com/v1alpha1
kind: KongReferenceGrant
metadata: {namespace: pki, name: revoked, deletionTimestamp: "2026-01-01T00:00:00Z", finalizers: [example.com/slow]}
spec:
  from: [{group: configuration.konghq.com, kind: KongCertificate, namespace: revoked}, {group: configuration.konghq.com, kind: KongCACertificate, namespace: revoked}, {group: configuration.konghq.com, kind: KongService, namespace: revoked}, {group: configuration.konghq.com, kind: KongSNI, namespace: revoked}]
  to: [{group: core, kind: Secret}, {group: configuration.konghq.com, kind: KongCertificate}, {group: configuration.konghq.com, kind: KongCACertificate}]
---
apiVersion: configuration.konghq.com/v1alpha1
kind: KongCertificate
metadata: {namespace: granted, name: dual}
spec: {type: secretRef, secretRef: {name: ecdsa, namespace: pki}, secretRefAlt: {name: ed25519, namespace: pki}}
---
apiVersion: configuration.konghq.com/v1alpha1
kind: KongCACertificate
metadata: {namespace: granted, name: ca}
spec: {type: secretRef, secretRef: {name: ed25519, namespace: pki}}
---
apiVersion: configuration.konghq.com/v1alpha1
kind: KongSNI
metadata: {namespace: granted, name: sni}
spec: {name: granted.example.com, certificateRef: {name: shared, namespace: pki}}
---
apiVersion: configuration.konghq.com/v1alpha1
kind: KongService
metadata: {namespace: granted, name: api}
spec:
  url: "https://granted.example.com"
  tls_verify: true
  clientCertificateRef: {name: shared, namespace: pki}
  caCertificateRefs: [{name: shared, namespace: pki}]
---
apiVersion: configuration.konghq.com/v1alpha1
kind: KongCertificate
metadata: {namespace: named, name: dual}
spec: {type: secretRef, secretRef: {name: ecdsa, namespace: pki}, secretRefAlt: {name: ed25519, namespace: pki}}
---
apiVersion: configuration.konghq.com/v1alpha1
kind: KongCACertificate
metadata: {namespace: named, name: ca}
spec: {type: secretRef, secretRef: {name: ed25519, namespace: pki}}
---
apiVersion: configuration.konghq.com/v1alpha1
kind: KongSNI
metadata: {namespace: named, name: sni}
spec: {name: named.example.com, certificateRef: {name: shared, namespace: pki}}
---
apiVersion: configuration.konghq.com/v1alpha1
kind: KongService
metadata: {namespace: named, name: api}
spec:
  url: "https://named.example.com"
  tls_verify: true
  clientCertificateRef: {name: shared, namespace: pki}
  caCertificateRefs: [{name: shared, namespace: pki}]
---
apiVersion: configuration.konghq.com/v1alpha1
kind: KongCertificate
metadata: {namespace: denied, name: dual}
spec: {type: secretRef, secretRef: {name: ecdsa, namespace: pki}, secretRefAlt: {name: ed25519, namespace: pki}}
---
apiVersion: configuration.konghq.com/v1alpha1
kind: KongCACertificate
metadata: {namespace: denied, name: ca}
spec: {type: secretRef, secretRef: {name: ed25519, namespace: pki}}
---
apiVersion: configuration.konghq.com/v1alpha1
kind: KongSNI
metadata: {namespace: denied, name: sni}
spec: {name: denied.example.com, certificateRef: {name: shared, namespace: pki}}
---
apiVersion: configuration.konghq.com/v1alpha1
kind: KongService
metadata: {namespace: denied, name: api}
spec:
  url: "https://denied.example.com"
  tls_verify: true
  clientCertificateRef: {name: shared, namespace: pki}
  caCertificateRefs: [{name: shared, namespace: pki}]
---
apiVersion: configuration.konghq.com/v1alpha1
kind: KongCertificate
metadata: {namespace: revoked, name: dual}
spec: {type: secretRef, secretRef: {name: ecdsa, namespace: pki}, secretRefAlt: {name: ed25519, namespace: pki}}
---
apiVersion: configuration.konghq.com/v1alpha1
kind: KongCACertificate
metadata: {namespace: revoked, name: ca}
spec: {type: secretRef, secretRef: {name: ed25519, namespace: pki}}
---
apiVersion: configuration.konghq.com/v1alpha1
kind: KongSNI
metadata: {namespace: revoked, name: sni}
spec: {name: revoked.example.com, certificateRef: {name: shared, namespace: pki}}
---
apiVersion: configuration.konghq.com/v1alpha1
kind: KongService
metadata: {namespace: revoked, name: api}
spec:
  url: "https://revoked.example.com"
  tls_verify: true
  clientCertificateRef: {name: shared, namespace: pki}
  caCertificateRefs: [{name: shared, namespace: pki}]
---
apiVersion: configuration.konghq.com/v1alpha1
kind: KongUpstream
metadata: {namespace: pki, name: pool}
spec: {name: pool, clientCertificateRef: {name: shared}}
---
apiVersion: configuration.konghq.com/v1alpha1
kind: KongCertificate
metadata: {namespace: pki, name: twins}
spec: {type: secretRef, secretRef: {name: ecdsa}, secretRefAlt: {name: ecdsa}}
---
apiVersion: configuration.konghq.com/v1alpha1
kind: KongCertificate
metadata: {namespace: pki, name: garbled}
spec: {cert: nothing, key: hidden}
