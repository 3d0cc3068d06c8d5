# A route, its service and their plugin on a Konnect control plane, across namespaces and with no grant.
apiVersion: konnect.konghq.com/v1alpha1
kind: KonnectAPIAuthConfiguration
metadata: {name: auth, namespace: kong}
spec: {type: token, token: kpat_example, serverURL: us.api.konghq.com}
---
apiVersion: konnect.konghq.com/v1alpha2
kind: KonnectGatewayControlPlane
metadata: {name: main, namespace: kong}
spec:
  createControlPlaneRequest: {name: main}
  konnect: {authRef: {name: auth}}
---
apiVersion: configuration.konghq.com/v1alpha1
kind: KongService
metadata: {name: api, namespace: shop}
spec:
  name: api
  host: api.test
  controlPlaneRef: {type: konnectNamespacedRef, konnectNamespacedRef: {name: main, namespace: kong}}
---
apiVersion: configuration.konghq.com/v1alpha1
kind: KongRoute
metadata: {name: orders, namespace: shop}
spec:
  name: orders
  paths: [/orders]
  serviceRef: {type: namespacedRef, namespacedRef: {name: api}}
---
apiVersion: configuration.konghq.com/v1
kind: KongPlugin
metadata: {name: auth, namespace: platform}
plugin: key-auth
---
apiVersion: configuration.konghq.com/v1alpha1
kind: KongPluginBinding
metadata: {name: auth, namespace: shop}
spec:
  controlPlaneRef: {type: konnectNamespacedRef, konnectNamespacedRef: {name: main, namespace: kong}}
  pluginRef: {name: auth, namespace: platform}
  targets:
    routeRef: {group: configuration.konghq.com, kind: KongRoute, name: orders}
    serviceRef: {group: configuration.konghq.com, kind: KongService, name: api}
---
apiVersion: configuration.konghq.com/v1alpha1
kind: KongCACertificate
metadata: {name: ca, namespace: shop}
spec:
  type: secretRef
  secretRef: {name: ca, namespace: platform}
  controlPlaneRef: {type: konnectNamespacedRef, konnectNamespacedRef: {name: main, namespace: kong}}
---
apiVersion: configuration.konghq.com/v1alpha1
kind: KongVault
metadata: {name: keys}
spec:
  backend: konnect
  prefix: keys
  configStoreRef: {kind: KonnectConfigStore, name: keys, namespace: kong}
  controlPlaneRef: {type: konnectNamespacedRef, konnectNamespacedRef: {name: main, namespace: kong}}
