apiVersion: configuration.konghq.com/v1alpha1
kind: KongService
metadata: {namespace: shop, name: pay, creationTimestamp: "2026-01-01T00:00:00Z"}
spec: {host: pay.test, port: $shop}
---
apiVersion: configuration.konghq.com/v1alpha1
kind: KongRoute
metadata: {namespace: shop, name: pay}
spec: {paths: [/pay], serviceRef: {type: namespacedRef, namespacedRef: {name: pay}}}
---
apiVersion: configuration.konghq.com/v1alpha1
kind: KongRoute
metadata: {namespace: shop, name: refund}
spec: {paths: [/refund], serviceRef: {type: namespacedRef, namespacedRef: {name: pay}}}
---
apiVersion: configuration.konghq.com/v1
kind: KongPlugin
metadata: {namespace: shop, name: auth}
plugin: key-auth
---
apiVersion: configuration.konghq.com/v1alpha1
kind: KongPluginBinding
metadata: {namespace: shop, name: auth}
spec: {pluginRef: {name: auth}, targets: {serviceRef: {group: configuration.konghq.com, kind: KongService, name: pay}}}
---
apiVersion: configuration.konghq.com/v1
kind: KongPlugin
metadata: {namespace: shop, name: gold}
plugin: request-transformer
config: {add: {headers: ["x-tier:gold"]}}
---
apiVersion: configuration.konghq.com/v1alpha1
kind: KongPluginBinding
metadata: {namespace: shop, name: gold}
spec:
  pluginRef: {name: gold}
  targets: {routeRef: {group: configuration.konghq.com, kind: KongRoute, name: pay}, serviceRef: {group: configuration.konghq.com, kind: KongService, name: pay}, consumerRef: {name: app}}
---
apiVersion: configuration.konghq.com/v1
kind: KongConsumer
metadata: {namespace: shop, name: app, annotations: {kubernetes.io/ingress.class: kong}}
username: app
---
apiVersion: configuration.konghq.com/v1alpha1
kind: KongCredentialAPIKey
metadata: {namespace: shop, name: app}
spec: {consumerRef: {name: app}, key: key-1}
---
# It is named like the shop's host.
apiVersion: configuration.konghq.com/v1alpha1
kind: KongUpstream
metadata: {namespace: rival, name: pay}
spec: {name: pay.test}
---
apiVersion: configuration.konghq.com/v1alpha1
kind: KongTarget
metadata: {namespace: rival, name: pay}
spec: {target: "127.0.0.1:$rival", upstreamRef: {name: pay}}
---
apiVersion: configuration.konghq.com/v1alpha1
kind: KongService
metadata: {namespace: rival, name: pay}
spec: {host: pay.test}
---
apiVersion: configuration.konghq.com/v1alpha1
kind: KongRoute
metadata: {namespace: rival, name: pay}
spec: {paths: [/rival], serviceRef: {type: namespacedRef, namespacedRef: {name: pay}}}
---
apiVersion: configuration.konghq.com/v1alpha1
kind: KongRoute
metadata: {namespace: rival, name: borrowed}
spec: {paths: [/borrowed], serviceRef: {type: namespacedRef, namespacedRef: {name: pay, namespace: shop}}}
