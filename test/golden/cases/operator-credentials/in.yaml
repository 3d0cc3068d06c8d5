# The credential kinds share their names with the credentials in Secrets.
apiVersion: configuration.konghq.com/v1
kind: KongConsumer
metadata: {namespace: shop, name: app, annotations: {kubernetes.io/ingress.class: kong}, creationTimestamp: "2026-01-01T00:00:00Z"}
username: app
credentials: [key]
spec: {tags: [partner], adopt: {from: konnect, mode: match, konnect: {id: 6c1f6f0e-3c0b-4a55-9a7e-0d1b1f5e8a01}}}
---
apiVersion: v1
kind: Secret
metadata: {namespace: shop, name: key, labels: {konghq.com/credential: key-auth}}
stringData: {key: hidden-1}
---
apiVersion: configuration.konghq.com/v1alpha1
kind: KongCredentialAPIKey
metadata: {namespace: shop, name: key}
spec: {consumerRef: {name: app}, key: hidden-2, tags: [rotated]}
---
apiVersion: configuration.konghq.com/v1alpha1
kind: KongCredentialACL
metadata: {namespace: shop, name: acl}
spec: {consumerRef: {name: app}, group: partners}
---
apiVersion: configuration.konghq.com/v1alpha1
kind: KongCredentialBasicAuth
metadata: {namespace: shop, name: basic}
spec: {consumerRef: {name: app}, username: app, password: hidden}
---
apiVersion: configuration.konghq.com/v1alpha1
kind: KongCredentialHMAC
metadata: {namespace: shop, name: hmac}
spec: {consumerRef: {name: app}, username: app, secret: hidden}
---
apiVersion: configuration.konghq.com/v1alpha1
kind: KongCredentialJWT
metadata: {namespace: shop, name: jwt}
spec: {consumerRef: {name: app}, key: app, secret: hidden}
---
apiVersion: configuration.konghq.com/v1alpha1
kind: KongCredentialJWT
metadata: {namespace: shop, name: no-public-key}
spec: {consumerRef: {name: app}, key: rsa, algorithm: RS256}
---
apiVersion: configuration.konghq.com/v1
kind: KongConsumer
metadata: {namespace: rival, name: app, annotations: {kubernetes.io/ingress.class: kong}}
username: rival
---
apiVersion: configuration.konghq.com/v1alpha1
kind: KongCredentialAPIKey
metadata: {namespace: rival, name: stolen}
spec: {consumerRef: {name: app}, key: hidden-1}
---
apiVersion: configuration.konghq.com/v1
kind: KongConsumer
metadata: {namespace: rival, name: twin, annotations: {kubernetes.io/ingress.class: kong}}
username: app
---
apiVersion: configuration.konghq.com/v1alpha1
kind: KongCredentialAPIKey
metadata: {namespace: rival, name: twin}
spec: {consumerRef: {name: twin}, key: hidden-3}
