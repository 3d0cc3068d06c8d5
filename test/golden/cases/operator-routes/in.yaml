# serviceRef and pluginRef. Namespaces granted, named, denied and revoked have a grant for the kind, one by
# name, none, and one that is being deleted. A denial blocks the route.
apiVersion: configuration.konghq.com/v1alpha1
kind: KongService
metadata: {namespace: shop, name: api}
spec: {name: api, url: "https://api.example.com/v1", retries: 2, tags: [shop]}
---
apiVersion: configuration.konghq.com/v1
kind: KongPlugin
metadata: {namespace: shop, name: auth}
plugin: key-auth
---
apiVersion: configuration.konghq.com/v1alpha1
kind: KongReferenceGrant
metadata: {namespace: shop, name: granted}
spec:
  from: [{group: configuration.konghq.com, kind: KongRoute, namespace: granted}, {group: configuration.konghq.com, kind: KongPluginBinding, namespace: granted}]
  to: [{group: configuration.konghq.com, kind: KongService}, {group: configuration.konghq.com, kind: KongPlugin}]
---
apiVersion: configuration.konghq.com/v1alpha1
kind: KongReferenceGrant
metadata: {namespace: shop, name: named}
spec:
  from: [{group: configuration.konghq.com, kind: KongRoute, namespace: named}, {group: configuration.konghq.com, kind: KongPluginBinding, namespace: named}]
  to: [{group: configuration.konghq.com, kind: KongService, name: api}, {group: configuration.konghq.com, kind: KongPlugin, name: auth}]
---
apiVersion: configuration.konghq.com/v1alpha1
kind: KongReferenceGrant
metadata: {namespace: shop, name: revoked, deletionTimestamp: "2026-01-01T00:00:00Z", finalizers: [example.com/slow]}
spec:
  from: [{group: configuration.konghq.com, kind: KongRoute, namespace: revoked}, {group: configuration.konghq.com, kind: KongPluginBinding, namespace: revoked}]
  to: [{group: configuration.konghq.com, kind: KongService}, {group: configuration.konghq.com, kind: KongPlugin}]
---
apiVersion: configuration.konghq.com/v1alpha1
kind: KongRoute
metadata: {namespace: granted, name: borrowed}
spec: {hosts: [granted.example.com], serviceRef: {type: namespacedRef, namespacedRef: {name: api, namespace: shop}}}
---
apiVersion: configuration.konghq.com/v1alpha1
kind: KongRoute
metadata: {namespace: granted, name: bound}
spec: {paths: [/granted]}
---
apiVersion: configuration.konghq.com/v1alpha1
kind: KongPluginBinding
metadata: {namespace: granted, name: auth}
spec: {pluginRef: {name: auth, namespace: shop}, targets: {routeRef: {group: configuration.konghq.com, kind: KongRoute, name: bound}}}
---
apiVersion: configuration.konghq.com/v1alpha1
kind: KongRoute
metadata: {namespace: named, name: borrowed}
spec: {hosts: [named.example.com], serviceRef: {type: namespacedRef, namespacedRef: {name: api, namespace: shop}}}
---
apiVersion: configuration.konghq.com/v1alpha1
kind: KongRoute
metadata: {namespace: named, name: bound}
spec: {paths: [/named]}
---
apiVersion: configuration.konghq.com/v1alpha1
kind: KongPluginBinding
metadata: {namespace: named, name: auth}
spec: {pluginRef: {name: auth, namespace: shop}, targets: {routeRef: {group: configuration.konghq.com, kind: KongRoute, name: bound}}}
---
apiVersion: configuration.konghq.com/v1alpha1
kind: KongRoute
metadata: {namespace: denied, name: borrowed}
spec: {hosts: [denied.example.com], serviceRef: {type: namespacedRef, namespacedRef: {name: api, namespace: shop}}}
---
apiVersion: configuration.konghq.com/v1alpha1
kind: KongRoute
metadata: {namespace: denied, name: bound}
spec: {paths: [/denied]}
---
apiVersion: configuration.konghq.com/v1alpha1
kind: KongPluginBinding
metadata: {namespace: denied, name: auth}
spec: {pluginRef: {name: auth, namespace: shop}, targets: {routeRef: {group: configuration.konghq.com, kind: KongRoute, name: bound}}}
---
apiVersion: configuration.konghq.com/v1alpha1
kind: KongRoute
metadata: {namespace: revoked, name: borrowed}
spec: {hosts: [revoked.example.com], serviceRef: {type: namespacedRef, namespacedRef: {name: api, namespace: shop}}}
---
apiVersion: configuration.konghq.com/v1alpha1
kind: KongRoute
metadata: {namespace: revoked, name: bound}
spec: {paths: [/revoked]}
---
apiVersion: configuration.konghq.com/v1alpha1
kind: KongPluginBinding
metadata: {namespace: revoked, name: auth}
spec: {pluginRef: {name: auth, namespace: shop}, targets: {routeRef: {group: configuration.konghq.com, kind: KongRoute, name: bound}}}
---
apiVersion: configuration.konghq.com/v1alpha1
kind: KongRoute
metadata: {namespace: named, name: annotated, annotations: {konghq.com/plugins: "shop:auth"}}
spec: {paths: [/annotated], serviceRef: {type: namespacedRef, namespacedRef: {name: api, namespace: shop}}}
---
# A grant by name covers no other name.
apiVersion: configuration.konghq.com/v1alpha1
kind: KongRoute
metadata: {namespace: named, name: another}
spec: {paths: [/another], serviceRef: {type: namespacedRef, namespacedRef: {name: another, namespace: shop}}}
