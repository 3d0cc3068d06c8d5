# Membership in a local group, and in a remote one with and without a grant.
apiVersion: configuration.konghq.com/v1beta1
kind: KongConsumerGroup
metadata:
  name: gold
  namespace: shop
  annotations:
    kubernetes.io/ingress.class: "kong"
---
apiVersion: configuration.konghq.com/v1beta1
kind: KongConsumerGroup
metadata:
  name: staff
  namespace: platform
  annotations:
    kubernetes.io/ingress.class: "kong"
---
apiVersion: configuration.konghq.com/v1beta1
kind: KongConsumerGroup
metadata:
  name: admins
  namespace: platform
  annotations:
    kubernetes.io/ingress.class: "kong"
---
apiVersion: gateway.networking.k8s.io/v1beta1
kind: ReferenceGrant
metadata:
  name: staff
  namespace: platform
spec:
  from: [{group: configuration.konghq.com, kind: KongConsumer, namespace: shop}]
  to: [{group: configuration.konghq.com, kind: KongConsumerGroup, name: staff}]
---
apiVersion: configuration.konghq.com/v1
kind: KongConsumer
metadata:
  name: alice
  namespace: shop
  annotations:
    kubernetes.io/ingress.class: "kong"
username: alice
consumerGroups: [gold, platform/staff, platform/admins, absent]
