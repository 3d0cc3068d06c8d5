apiVersion: configuration.konghq.com/v1
kind: KongPlugin
metadata: {namespace: kong, name: auth}
plugin: key-auth
---
apiVersion: configuration.konghq.com/v1
kind: KongPlugin
metadata: {namespace: kong, name: cors}
plugin: cors
---
apiVersion: configuration.konghq.com/v1alpha1
kind: KongPluginBinding
metadata: {namespace: kong, name: cors}
spec:
  scope: GlobalInControlPlane
  pluginRef: {name: cors}
  controlPlaneRef: {type: konnectNamespacedRef, konnectNamespacedRef: {name: main, namespace: kong}}
---
apiVersion: configuration.konghq.com/v1alpha1
kind: KongUpstream
metadata: {namespace: kong, name: pool}
spec: {name: pool, controlPlaneRef: {type: konnectNamespacedRef, konnectNamespacedRef: {name: main, namespace: kong}}}
---
apiVersion: configuration.konghq.com/v1alpha1
kind: KongTarget
metadata: {namespace: kong, name: one}
spec: {target: "127.0.0.1:80", upstreamRef: {name: pool}}
---
apiVersion: configuration.konghq.com/v1alpha1
kind: KongCertificate
metadata: {namespace: kong, name: site}
spec:
  cert: "{vault://keys/cert}"
  key: "{vault://keys/key}"
  controlPlaneRef: {type: konnectNamespacedRef, konnectNamespacedRef: {name: main, namespace: kong}}
---
apiVersion: configuration.konghq.com/v1alpha1
kind: KongSNI
metadata: {namespace: kong, name: site}
spec: {name: shop.test, certificateRef: {name: site}}
---
apiVersion: configuration.konghq.com/v1
kind: KongConsumer
metadata: {namespace: kong, name: app}
username: app
spec: {controlPlaneRef: {type: konnectNamespacedRef, konnectNamespacedRef: {name: main, namespace: kong}}}
---
apiVersion: configuration.konghq.com/v1beta1
kind: KongConsumerGroup
metadata: {namespace: kong, name: gold}
spec: {controlPlaneRef: {type: konnectNamespacedRef, konnectNamespacedRef: {name: main, namespace: kong}}}
---
apiVersion: configuration.konghq.com/v1alpha1
kind: KongCredentialAPIKey
metadata: {namespace: kong, name: app}
spec: {consumerRef: {name: app}, key: hidden}
---
apiVersion: konnect.konghq.com/v1alpha1
kind: KonnectConfigStore
metadata: {namespace: kong, name: keys}
spec: {controlPlaneRef: {type: namespacedRef, namespacedRef: {name: main}}}
status: {id: store-1}
---
apiVersion: configuration.konghq.com/v1alpha1
kind: KongReferenceGrant
metadata: {namespace: kong, name: vaults}
spec:
  from: [{group: configuration.konghq.com, kind: KongVault, namespace: ""}]
  to: [{group: konnect.konghq.com, kind: KonnectGatewayControlPlane, name: main}, {group: konnect.konghq.com, kind: KonnectConfigStore, name: keys}]
---
apiVersion: configuration.konghq.com/v1alpha1
kind: KongVault
metadata: {name: keys}
spec:
  backend: konnect
  prefix: keys
  configStoreRef: {name: keys, namespace: kong}
  controlPlaneRef: {type: konnectNamespacedRef, konnectNamespacedRef: {name: main, namespace: kong}}
