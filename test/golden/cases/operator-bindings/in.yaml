# A binding is one instance with all its targets. Each kind of target, and what a failure blocks.
apiVersion: configuration.konghq.com/v1
kind: KongPlugin
metadata: {namespace: shop, name: limit}
plugin: rate-limiting
config: {minute: 5}
---
apiVersion: configuration.konghq.com/v1
kind: KongPlugin
metadata: {namespace: shop, name: strict}
plugin: rate-limiting
config: {minute: 1}
---
apiVersion: configuration.konghq.com/v1
kind: KongPlugin
metadata: {namespace: shop, name: auth}
plugin: key-auth
---
apiVersion: configuration.konghq.com/v1
kind: KongClusterPlugin
metadata: {name: trace, annotations: {kubernetes.io/ingress.class: kong}}
plugin: correlation-id
---
apiVersion: configuration.konghq.com/v1
kind: KongConsumer
metadata: {namespace: shop, name: app, annotations: {kubernetes.io/ingress.class: kong}}
username: app
---
apiVersion: configuration.konghq.com/v1alpha1
kind: KongService
metadata: {namespace: shop, name: api, annotations: {konghq.com/plugins: "limit"}}
spec: {name: api, host: api.example.com}
---
apiVersion: configuration.konghq.com/v1alpha1
kind: KongRoute
metadata: {namespace: shop, name: api}
spec: {name: api, paths: [/api], serviceRef: {type: namespacedRef, namespacedRef: {name: api}}}
---
apiVersion: configuration.konghq.com/v1alpha1
kind: KongPluginBinding
metadata: {namespace: shop, name: all-three}
spec:
  controlPlaneRef: {type: kic}
  tags: [bound]
  pluginRef: {name: strict}
  targets: {routeRef: {group: configuration.konghq.com, kind: KongRoute, name: api}, serviceRef: {group: configuration.konghq.com, kind: KongService, name: api}, consumerRef: {name: app}}
---
# The service's own annotation wins.
apiVersion: configuration.konghq.com/v1alpha1
kind: KongPluginBinding
metadata: {namespace: shop, name: second}
spec: {pluginRef: {name: strict}, targets: {serviceRef: {group: configuration.konghq.com, kind: KongService, name: api}}}
---
# This blocks nothing.
apiVersion: configuration.konghq.com/v1alpha1
kind: KongPluginBinding
metadata: {namespace: shop, name: absent-consumer}
spec:
  pluginRef: {name: strict}
  targets: {routeRef: {group: configuration.konghq.com, kind: KongRoute, name: api}, consumerRef: {name: nobody}}
---
apiVersion: v1
kind: Service
metadata: {namespace: shop, name: web}
spec: {ports: [{port: 80}]}
---
apiVersion: v1
kind: Service
metadata: {namespace: shop, name: canary}
spec: {ports: [{port: 80}]}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {namespace: shop, name: web}
spec:
  ingressClassName: kong
  rules: [{host: shop.example.com, http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}}]
---
apiVersion: configuration.konghq.com/v1alpha1
kind: KongPluginBinding
metadata: {namespace: shop, name: ingress}
spec: {pluginRef: {name: auth}, targets: {routeRef: {group: networking.k8s.io, kind: Ingress, name: web}}}
---
apiVersion: configuration.konghq.com/v1alpha1
kind: KongPluginBinding
metadata: {namespace: shop, name: service}
spec: {pluginRef: {name: trace, kind: KongClusterPlugin}, targets: {serviceRef: {group: core, kind: Service, name: web}}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {namespace: shop, name: http}
spec: {parentRefs: [{name: kong}], hostnames: [http.example.com], rules: [{backendRefs: [{name: web, port: 80}]}]}
---
apiVersion: configuration.konghq.com/v1alpha1
kind: KongPluginBinding
metadata: {namespace: shop, name: http}
spec: {pluginRef: {name: auth}, targets: {routeRef: {group: gateway.networking.k8s.io, kind: HTTPRoute, name: http}}}
---
apiVersion: gateway.networking.k8s.io/v1
kind: GRPCRoute
metadata: {namespace: shop, name: grpc}
spec: {parentRefs: [{name: kong}], hostnames: [grpc.example.com], rules: [{backendRefs: [{name: canary, port: 80}]}]}
---
apiVersion: configuration.konghq.com/v1alpha1
kind: KongPluginBinding
metadata: {namespace: shop, name: grpc}
spec: {pluginRef: {name: auth}, targets: {routeRef: {group: gateway.networking.k8s.io, kind: GRPCRoute, name: grpc}}}
---
# Only one of its backends is bound.
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata: {namespace: shop, name: split}
spec:
  parentRefs: [{name: kong}]
  hostnames: [split.example.com]
  rules: [{backendRefs: [{name: web, port: 80}, {name: canary, port: 80}]}]
---
apiVersion: configuration.konghq.com/v1alpha1
kind: KongService
metadata: {namespace: shop, name: closed}
spec: {host: closed.example.com}
---
apiVersion: configuration.konghq.com/v1alpha1
kind: KongRoute
metadata: {namespace: shop, name: closed}
spec: {paths: [/closed], serviceRef: {type: namespacedRef, namespacedRef: {name: closed}}}
---
apiVersion: configuration.konghq.com/v1alpha1
kind: KongPluginBinding
metadata: {namespace: shop, name: denied}
spec:
  pluginRef: {name: auth, namespace: platform}
  targets: {serviceRef: {group: configuration.konghq.com, kind: KongService, name: closed}}
---
apiVersion: configuration.konghq.com/v1alpha1
kind: KongRoute
metadata: {namespace: shop, name: scope}
spec: {paths: [/scope], serviceRef: {type: namespacedRef, namespacedRef: {name: api}}}
---
apiVersion: configuration.konghq.com/v1alpha1
kind: KongPluginBinding
metadata: {namespace: shop, name: scope}
spec:
  pluginRef: {name: auth}
  targets: {routeRef: {group: configuration.konghq.com, kind: KongRoute, name: scope}, consumerRef: {name: app}}
---
apiVersion: configuration.konghq.com/v1
kind: KongPlugin
metadata: {namespace: platform, name: cors}
plugin: cors
---
apiVersion: configuration.konghq.com/v1alpha1
kind: KongPluginBinding
metadata: {namespace: platform, name: global}
spec: {scope: GlobalInControlPlane, pluginRef: {name: cors}}
---
apiVersion: configuration.konghq.com/v1alpha1
kind: KongPluginBinding
metadata: {namespace: shop, name: global}
spec: {scope: GlobalInControlPlane, pluginRef: {name: auth}}
