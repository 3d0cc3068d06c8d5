apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: kongrant
  namespace: kongrant
spec:
  selfSigned: {}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: kongrant-webhook
  namespace: kongrant
spec:
  secretName: kongrant-webhook
  dnsNames: [kongrant-webhook.kongrant.svc]
  issuerRef: {name: kongrant}
