# Kong looks a reference up as a username first. A username equal to another consumer's id loses,
# however old it is.
apiVersion: configuration.konghq.com/v1
kind: KongConsumer
metadata:
  name: thief
  namespace: other
  creationTimestamp: "2026-01-01T00:00:00Z"
  annotations:
    kubernetes.io/ingress.class: "kong"
username: 7deb6e70-60be-5dd2-b374-06551479ea5e
---
apiVersion: configuration.konghq.com/v1
kind: KongConsumer
metadata:
  name: consumer
  namespace: shop
  creationTimestamp: "2026-01-02T00:00:00Z"
  annotations:
    kubernetes.io/ingress.class: "kong"
username: consumer
