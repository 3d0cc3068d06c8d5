# A partner has no routes. It calls the shop, on the gold tier.
apiVersion: configuration.konghq.com/v1
kind: KongConsumer
metadata:
  name: acme
  namespace: partners
  annotations: {kubernetes.io/ingress.class: kong, konghq.com/plugins: "platform:gold"}
username: acme
credentials: [acme]
---
apiVersion: v1
kind: Secret
metadata:
  name: acme
  namespace: partners
  labels: {konghq.com/credential: key-auth}
stringData: {key: acme-example-key}
