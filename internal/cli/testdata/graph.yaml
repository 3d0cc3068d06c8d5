apiVersion: v1
kind: List
items:
  - {apiVersion: v1, kind: Service, metadata: {name: a, namespace: shop, annotations: {konghq.com/plugins: "platform:auth"}}}
  - {apiVersion: v1, kind: Service, metadata: {name: b, namespace: shop, annotations: {konghq.com/plugins: "platform:auth"}}}
  - {apiVersion: v1, kind: Service, metadata: {name: c, namespace: blog, annotations: {konghq.com/plugins: "platform:auth"}}}
  - apiVersion: v1
    kind: Service
    metadata: {name: "\"]</script><img src=x>&lt;\\N\n`", namespace: odd, annotations: {konghq.com/plugins: absent}}
  - {apiVersion: configuration.konghq.com/v1, kind: KongPlugin, metadata: {name: auth, namespace: platform}, plugin: key-auth}
  - {apiVersion: configuration.konghq.com/v1, kind: KongPlugin, metadata: {name: spare, namespace: platform}, plugin: cors}
  - apiVersion: gateway.networking.k8s.io/v1
    kind: ReferenceGrant
    metadata: {name: for-shop, namespace: platform}
    spec:
      from: [{group: "", kind: Service, namespace: shop}]
      to: [{group: configuration.konghq.com, kind: KongPlugin, name: auth}]
