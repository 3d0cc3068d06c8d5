# configStoreRef, from no namespace. Here the stores are in namespaces granted, named, denied and revoked. No
# vault is emitted without its store's id.
apiVersion: konnect.konghq.com/v1alpha2
kind: KonnectGatewayControlPlane
metadata: {namespace: kong, name: main}
spec: {createControlPlaneRequest: {name: main}, konnect: {authRef: {name: login}}}
---
apiVersion: konnect.konghq.com/v1alpha1
kind: KonnectAPIAuthConfiguration
metadata: {namespace: kong, name: login}
spec: {type: token, token: kpat_hidden, serverURL: eu.api.konghq.com}
---
apiVersion: configuration.konghq.com/v1alpha1
kind: KongReferenceGrant
metadata: {namespace: kong, name: all}
spec:
  from: [{group: configuration.konghq.com, kind: KongVault, namespace: ""}, {group: konnect.konghq.com, kind: KonnectConfigStore, namespace: granted}, {group: konnect.konghq.com, kind: KonnectConfigStore, namespace: named}, {group: konnect.konghq.com, kind: KonnectConfigStore, namespace: denied}, {group: konnect.konghq.com, kind: KonnectConfigStore, namespace: revoked}, {group: konnect.konghq.com, kind: KonnectConfigStore, namespace: pending}]
  to: [{group: konnect.konghq.com, kind: KonnectGatewayControlPlane}]
---
apiVersion: configuration.konghq.com/v1alpha1
kind: KongReferenceGrant
metadata: {namespace: granted, name: vaults}
spec:
  from: [{group: configuration.konghq.com, kind: KongVault, namespace: ""}]
  to: [{group: konnect.konghq.com, kind: KonnectConfigStore}]
---
apiVersion: configuration.konghq.com/v1alpha1
kind: KongReferenceGrant
metadata: {namespace: named, name: vaults}
spec:
  from: [{group: configuration.konghq.com, kind: KongVault, namespace: ""}]
  to: [{group: konnect.konghq.com, kind: KonnectConfigStore, name: keys}]
---
apiVersion: configuration.konghq.com/v1alpha1
kind: KongReferenceGrant
metadata: {namespace: revoked, name: vaults, deletionTimestamp: "2026-01-01T00:00:00Z", finalizers: [example.com/slow]}
spec:
  from: [{group: configuration.konghq.com, kind: KongVault, namespace: ""}]
  to: [{group: konnect.konghq.com, kind: KonnectConfigStore}]
---
apiVersion: configuration.konghq.com/v1alpha1
kind: KongReferenceGrant
metadata: {namespace: pending, name: vaults}
spec:
  from: [{group: configuration.konghq.com, kind: KongVault, namespace: ""}]
  to: [{group: konnect.konghq.com, kind: KonnectConfigStore}]
---
apiVersion: konnect.konghq.com/v1alpha1
kind: KonnectConfigStore
metadata: {namespace: granted, name: keys}
spec: {controlPlaneRef: {type: namespacedRef, namespacedRef: {name: main, namespace: kong}}}
status: {id: store-of-granted, organizationID: ours}
---
apiVersion: configuration.konghq.com/v1alpha1
kind: KongVault
metadata: {name: granted}
spec:
  backend: konnect
  prefix: granted
  configStoreRef: {kind: KonnectConfigStore, name: keys, namespace: granted}
  controlPlaneRef: {type: konnectNamespacedRef, konnectNamespacedRef: {name: main, namespace: kong}}
---
apiVersion: konnect.konghq.com/v1alpha1
kind: KonnectConfigStore
metadata: {namespace: named, name: keys}
spec: {controlPlaneRef: {type: namespacedRef, namespacedRef: {name: main, namespace: kong}}}
status: {id: store-of-named, organizationID: ours}
---
apiVersion: configuration.konghq.com/v1alpha1
kind: KongVault
metadata: {name: named}
spec:
  backend: konnect
  prefix: named
  configStoreRef: {kind: KonnectConfigStore, name: keys, namespace: named}
  controlPlaneRef: {type: konnectNamespacedRef, konnectNamespacedRef: {name: main, namespace: kong}}
---
apiVersion: konnect.konghq.com/v1alpha1
kind: KonnectConfigStore
metadata: {namespace: denied, name: keys}
spec: {controlPlaneRef: {type: namespacedRef, namespacedRef: {name: main, namespace: kong}}}
status: {id: store-of-denied, organizationID: ours}
---
apiVersion: configuration.konghq.com/v1alpha1
kind: KongVault
metadata: {name: denied}
spec:
  backend: konnect
  prefix: denied
  configStoreRef: {kind: KonnectConfigStore, name: keys, namespace: denied}
  controlPlaneRef: {type: konnectNamespacedRef, konnectNamespacedRef: {name: main, namespace: kong}}
---
apiVersion: konnect.konghq.com/v1alpha1
kind: KonnectConfigStore
metadata: {namespace: revoked, name: keys}
spec: {controlPlaneRef: {type: namespacedRef, namespacedRef: {name: main, namespace: kong}}}
status: {id: store-of-revoked, organizationID: ours}
---
apiVersion: configuration.konghq.com/v1alpha1
kind: KongVault
metadata: {name: revoked}
spec:
  backend: konnect
  prefix: revoked
  configStoreRef: {kind: KonnectConfigStore, name: keys, namespace: revoked}
  controlPlaneRef: {type: konnectNamespacedRef, konnectNamespacedRef: {name: main, namespace: kong}}
---
apiVersion: konnect.konghq.com/v1alpha1
kind: KonnectConfigStore
metadata: {namespace: pending, name: keys}
spec: {controlPlaneRef: {type: namespacedRef, namespacedRef: {name: main, namespace: kong}}}
---
apiVersion: configuration.konghq.com/v1alpha1
kind: KongVault
metadata: {name: pending}
spec:
  backend: konnect
  prefix: pending
  configStoreRef: {kind: KonnectConfigStore, name: keys, namespace: pending}
  controlPlaneRef: {type: konnectNamespacedRef, konnectNamespacedRef: {name: main, namespace: kong}}
