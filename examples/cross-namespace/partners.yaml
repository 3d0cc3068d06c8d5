# A consumer in another namespace joins the shop's rate limit.
apiVersion: configuration.konghq.com/v1
kind: KongConsumer
metadata:
  name: alice
  namespace: partners
  annotations:
    kubernetes.io/ingress.class: kong
    konghq.com/plugins: shop:partner-limit
username: alice
credentials:
  - alice-key
---
apiVersion: v1
kind: Secret
metadata:
  name: alice-key
  namespace: partners
  labels:
    konghq.com/credential: key-auth
stringData:
  key: example-key
