# An mTLS credential that is limited to one authority is left out while the gateway lacks that authority.
apiVersion: configuration.konghq.com/v1
kind: KongConsumer
metadata:
  name: alice
  namespace: shop
  annotations:
    kubernetes.io/ingress.class: "kong"
username: alice
credentials: [plain, limited]
---
apiVersion: v1
kind: Secret
metadata:
  name: plain
  namespace: shop
  labels:
    konghq.com/credential: "mtls-auth"
stringData: {subject_name: hidden-plain}
---
apiVersion: v1
kind: Secret
metadata:
  name: limited
  namespace: shop
  labels:
    konghq.com/credential: "mtls-auth"
stringData: {subject_name: hidden-limited, ca_certificate: cce8c384-721f-4f58-85dd-50834e3e733a}
