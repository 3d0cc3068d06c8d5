# With no --control-plane, what belongs to one is checked and not emitted. authRef and the token's secretRef:
# Namespaces granted, named, denied and revoked have a grant for the kind, one by name, none, and one that is
# being deleted.
apiVersion: konnect.konghq.com/v1alpha1
kind: KonnectAPIAuthConfiguration
metadata: {namespace: kong, name: login}
spec: {type: token, token: kpat_hidden, serverURL: eu.api.konghq.com}
---
apiVersion: v1
kind: Secret
metadata: {namespace: kong, name: token, labels: {konghq.com/credential: konnect}}
stringData: {token: kpat_hidden}
---
apiVersion: configuration.konghq.com/v1alpha1
kind: KongReferenceGrant
metadata: {namespace: kong, name: granted}
spec:
  from: [{group: konnect.konghq.com, kind: KonnectGatewayControlPlane, namespace: granted}, {group: konnect.konghq.com, kind: KonnectAPIAuthConfiguration, namespace: granted}]
  to: [{group: konnect.konghq.com, kind: KonnectAPIAuthConfiguration}, {group: core, kind: Secret}]
---
apiVersion: configuration.konghq.com/v1alpha1
kind: KongReferenceGrant
metadata: {namespace: kong, name: named}
spec:
  from: [{group: konnect.konghq.com, kind: KonnectGatewayControlPlane, namespace: named}, {group: konnect.konghq.com, kind: KonnectAPIAuthConfiguration, namespace: named}]
  to: [{group: konnect.konghq.com, kind: KonnectAPIAuthConfiguration, name: login}, {group: core, kind: Secret, name: token}]
---
apiVersion: configuration.konghq.com/v1alpha1
kind: KongReferenceGrant
metadata: {namespace: kong, name: revoked, deletionTimestamp: "2026-01-01T00:00:00Z", finalizers: [example.com/slow]}
spec:
  from: [{group: konnect.konghq.com, kind: KonnectGatewayControlPlane, namespace: revoked}, {group: konnect.konghq.com, kind: KonnectAPIAuthConfiguration, namespace: revoked}]
  to: [{group: konnect.konghq.com, kind: KonnectAPIAuthConfiguration}, {group: core, kind: Secret}]
---
apiVersion: konnect.konghq.com/v1alpha2
kind: KonnectGatewayControlPlane
metadata: {namespace: granted, name: main}
spec: {createControlPlaneRequest: {name: main}, konnect: {authRef: {name: login, namespace: kong}}}
---
apiVersion: konnect.konghq.com/v1alpha1
kind: KonnectAPIAuthConfiguration
metadata: {namespace: granted, name: own}
spec: {type: secretRef, secretRef: {name: token, namespace: kong}, serverURL: eu.api.konghq.com}
---
apiVersion: konnect.konghq.com/v1alpha2
kind: KonnectGatewayControlPlane
metadata: {namespace: named, name: main}
spec: {createControlPlaneRequest: {name: main}, konnect: {authRef: {name: login, namespace: kong}}}
---
apiVersion: konnect.konghq.com/v1alpha1
kind: KonnectAPIAuthConfiguration
metadata: {namespace: named, name: own}
spec: {type: secretRef, secretRef: {name: token, namespace: kong}, serverURL: eu.api.konghq.com}
---
apiVersion: konnect.konghq.com/v1alpha2
kind: KonnectGatewayControlPlane
metadata: {namespace: denied, name: main}
spec: {createControlPlaneRequest: {name: main}, konnect: {authRef: {name: login, namespace: kong}}}
---
apiVersion: konnect.konghq.com/v1alpha1
kind: KonnectAPIAuthConfiguration
metadata: {namespace: denied, name: own}
spec: {type: secretRef, secretRef: {name: token, namespace: kong}, serverURL: eu.api.konghq.com}
---
apiVersion: konnect.konghq.com/v1alpha2
kind: KonnectGatewayControlPlane
metadata: {namespace: revoked, name: main}
spec: {createControlPlaneRequest: {name: main}, konnect: {authRef: {name: login, namespace: kong}}}
---
apiVersion: konnect.konghq.com/v1alpha1
kind: KonnectAPIAuthConfiguration
metadata: {namespace: revoked, name: own}
spec: {type: secretRef, secretRef: {name: token, namespace: kong}, serverURL: eu.api.konghq.com}
---
# Not a Konnect credential.
apiVersion: v1
kind: Secret
metadata: {namespace: granted, name: account}
stringData: {token: hidden}
---
apiVersion: konnect.konghq.com/v1alpha1
kind: KonnectAPIAuthConfiguration
metadata: {namespace: granted, name: unlabelled}
spec: {type: secretRef, secretRef: {name: account}, serverURL: eu.api.konghq.com}
---
apiVersion: konnect.konghq.com/v1alpha1
kind: KonnectAPIAuthConfiguration
metadata: {namespace: granted, name: plain-text}
spec: {type: token, token: kpat_hidden, serverURL: "http://eu.api.konghq.com"}
---
apiVersion: configuration.konghq.com/v1alpha1
kind: KongService
metadata: {namespace: granted, name: api}
spec: {host: api.example.com, controlPlaneRef: {type: konnectNamespacedRef, konnectNamespacedRef: {name: main, namespace: granted}}}
---
apiVersion: configuration.konghq.com/v1alpha1
kind: KongRoute
metadata: {namespace: granted, name: api, annotations: {konghq.com/plugins: "absent"}}
spec: {paths: [/], serviceRef: {type: namespacedRef, namespacedRef: {name: api}}}
---
# Konnect has consumer groups, whatever the edition at hand.
apiVersion: configuration.konghq.com/v1beta1
kind: KongConsumerGroup
metadata: {namespace: granted, name: gold}
spec: {name: Gold, controlPlaneRef: {type: konnectNamespacedRef, konnectNamespacedRef: {name: main, namespace: granted}}}
