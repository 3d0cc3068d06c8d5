apiVersion: configuration.konghq.com/v1alpha1
kind: KongService
metadata: {name: orders, namespace: shop}
spec:
  name: orders
  host: orders.example.com
  controlPlaneRef:
    type: konnectNamespacedRef
    konnectNamespacedRef: {name: main, namespace: kong}
---
apiVersion: configuration.konghq.com/v1alpha1
kind: KongRoute
metadata: {name: orders, namespace: shop}
spec:
  name: orders
  paths: [/orders]
  serviceRef:
    type: namespacedRef
    namespacedRef: {name: orders}
---
apiVersion: configuration.konghq.com/v1alpha1
kind: KongPluginBinding
metadata: {name: auth, namespace: shop}
spec:
  pluginRef: {name: auth, namespace: kong}
  targets:
    routeRef: {group: configuration.konghq.com, kind: KongRoute, name: orders}
  controlPlaneRef:
    type: konnectNamespacedRef
    konnectNamespacedRef: {name: main, namespace: kong}
