# The shop team allows that: for the partners' consumers, and for this one plugin.
apiVersion: gateway.networking.k8s.io/v1beta1
kind: ReferenceGrant
metadata:
  name: partners
  namespace: shop
spec:
  from:
    - group: configuration.konghq.com
      kind: KongConsumer
      namespace: partners
  to:
    - group: configuration.konghq.com
      kind: KongPlugin
      name: partner-limit
