apiVersion: configuration.konghq.com/v1
kind: KongPlugin
metadata:
  name: auth
  namespace: platform
plugin: key-auth
---
apiVersion: gateway.networking.k8s.io/v1beta1
kind: ReferenceGrant
metadata:
  name: shop
  namespace: platform
spec:
  from:
  - {group: "", kind: Service, namespace: shop}
  to:
  - {group: configuration.konghq.com, kind: KongPlugin}
