# The platform team offers one login and two tiers, and limits the size of every request.
apiVersion: configuration.konghq.com/v1
kind: KongPlugin
metadata: {name: auth, namespace: platform}
plugin: key-auth
---
apiVersion: configuration.konghq.com/v1
kind: KongPlugin
metadata:
  name: free
  namespace: platform
  # Otherwise the first consumer to name this tier would be the only caller whom it limits.
  annotations: {kongrant.io/combine: never}
plugin: rate-limiting
config: {minute: 60, policy: local}
---
apiVersion: configuration.konghq.com/v1
kind: KongPlugin
metadata: {name: gold, namespace: platform}
plugin: rate-limiting
config: {minute: 6000, policy: local}
---
apiVersion: configuration.konghq.com/v1
kind: KongClusterPlugin
metadata:
  name: size
  labels: {global: "true"}
  annotations: {kubernetes.io/ingress.class: kong, kongrant.io/enforce: "true"}
plugin: request-size-limiting
config: {allowed_payload_size: 8}
---
apiVersion: gateway.networking.k8s.io/v1beta1
kind: ReferenceGrant
metadata: {name: teams, namespace: platform}
spec:
  from:
    - {group: "", kind: Service, namespace: shop}
    - {group: "", kind: Service, namespace: blog}
    - {group: "", kind: Service, namespace: lab}
  to:
    - {group: configuration.konghq.com, kind: KongPlugin, name: auth}
    - {group: configuration.konghq.com, kind: KongPlugin, name: free}
---
apiVersion: gateway.networking.k8s.io/v1beta1
kind: ReferenceGrant
metadata: {name: gold, namespace: platform}
spec:
  from:
    - {group: configuration.konghq.com, kind: KongConsumer, namespace: partners}
  to:
    - {group: configuration.konghq.com, kind: KongPlugin, name: gold}
