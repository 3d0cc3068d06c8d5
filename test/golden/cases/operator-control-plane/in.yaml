# controlPlaneRef. Namespaces granted, named, denied and revoked have a grant for the kind, one by name, none,
# and one that is being deleted. Only the selected control plane is emitted, and a route comes in with its
# service.
apiVersion: konnect.konghq.com/v1alpha2
kind: KonnectGatewayControlPlane
metadata: {namespace: kong, name: main}
spec: {createControlPlaneRequest: {name: main}, konnect: {authRef: {name: login}}}
---
apiVersion: konnect.konghq.com/v1alpha2
kind: KonnectGatewayControlPlane
metadata: {namespace: kong, name: other}
spec: {createControlPlaneRequest: {name: other}, konnect: {authRef: {name: login}}}
---
apiVersion: konnect.konghq.com/v1alpha1
kind: KonnectAPIAuthConfiguration
metadata: {namespace: kong, name: login}
spec: {type: token, token: kpat_hidden, serverURL: eu.api.konghq.com}
---
apiVersion: configuration.konghq.com/v1alpha1
kind: KongReferenceGrant
metadata: {namespace: kong, name: granted}
spec:
  from: [{group: configuration.konghq.com, kind: KongService, namespace: granted}, {group: configuration.konghq.com, kind: KongConsumer, namespace: granted}]
  to: [{group: konnect.konghq.com, kind: KonnectGatewayControlPlane}]
---
apiVersion: configuration.konghq.com/v1alpha1
kind: KongReferenceGrant
metadata: {namespace: kong, name: named}
spec:
  from: [{group: configuration.konghq.com, kind: KongService, namespace: named}, {group: configuration.konghq.com, kind: KongConsumer, namespace: named}]
  to: [{group: konnect.konghq.com, kind: KonnectGatewayControlPlane, name: main}]
---
apiVersion: configuration.konghq.com/v1alpha1
kind: KongReferenceGrant
metadata: {namespace: kong, name: revoked, deletionTimestamp: "2026-01-01T00:00:00Z", finalizers: [example.com/slow]}
spec:
  from: [{group: configuration.konghq.com, kind: KongService, namespace: revoked}, {group: configuration.konghq.com, kind: KongConsumer, namespace: revoked}]
  to: [{group: konnect.konghq.com, kind: KonnectGatewayControlPlane}]
---
apiVersion: configuration.konghq.com/v1alpha1
kind: KongService
metadata: {namespace: granted, name: api}
spec: {host: granted.example.com, controlPlaneRef: {type: konnectNamespacedRef, konnectNamespacedRef: {name: main, namespace: kong}}}
---
apiVersion: configuration.konghq.com/v1alpha1
kind: KongRoute
metadata: {namespace: granted, name: api}
spec: {paths: [/granted], serviceRef: {type: namespacedRef, namespacedRef: {name: api}}}
---
apiVersion: configuration.konghq.com/v1
kind: KongConsumer
metadata: {namespace: granted, name: app}
username: granted
spec: {controlPlaneRef: {type: konnectNamespacedRef, konnectNamespacedRef: {name: main, namespace: kong}}}
---
apiVersion: configuration.konghq.com/v1alpha1
kind: KongService
metadata: {namespace: named, name: api}
spec: {host: named.example.com, controlPlaneRef: {type: konnectNamespacedRef, konnectNamespacedRef: {name: main, namespace: kong}}}
---
apiVersion: configuration.konghq.com/v1alpha1
kind: KongRoute
metadata: {namespace: named, name: api}
spec: {paths: [/named], serviceRef: {type: namespacedRef, namespacedRef: {name: api}}}
---
apiVersion: configuration.konghq.com/v1
kind: KongConsumer
metadata: {namespace: named, name: app}
username: named
spec: {controlPlaneRef: {type: konnectNamespacedRef, konnectNamespacedRef: {name: main, namespace: kong}}}
---
apiVersion: configuration.konghq.com/v1alpha1
kind: KongService
metadata: {namespace: denied, name: api}
spec: {host: denied.example.com, controlPlaneRef: {type: konnectNamespacedRef, konnectNamespacedRef: {name: main, namespace: kong}}}
---
apiVersion: configuration.konghq.com/v1alpha1
kind: KongRoute
metadata: {namespace: denied, name: api}
spec: {paths: [/denied], serviceRef: {type: namespacedRef, namespacedRef: {name: api}}}
---
apiVersion: configuration.konghq.com/v1
kind: KongConsumer
metadata: {namespace: denied, name: app}
username: denied
spec: {controlPlaneRef: {type: konnectNamespacedRef, konnectNamespacedRef: {name: main, namespace: kong}}}
---
apiVersion: configuration.konghq.com/v1alpha1
kind: KongService
metadata: {namespace: revoked, name: api}
spec: {host: revoked.example.com, controlPlaneRef: {type: konnectNamespacedRef, konnectNamespacedRef: {name: main, namespace: kong}}}
---
apiVersion: configuration.konghq.com/v1alpha1
kind: KongRoute
metadata: {namespace: revoked, name: api}
spec: {paths: [/revoked], serviceRef: {type: namespacedRef, namespacedRef: {name: api}}}
---
apiVersion: configuration.konghq.com/v1
kind: KongConsumer
metadata: {namespace: revoked, name: app}
username: revoked
spec: {controlPlaneRef: {type: konnectNamespacedRef, konnectNamespacedRef: {name: main, namespace: kong}}}
---
apiVersion: configuration.konghq.com/v1alpha1
kind: KongService
metadata: {namespace: kong, name: elsewhere}
spec: {host: other.example.com, controlPlaneRef: {type: konnectNamespacedRef, konnectNamespacedRef: {name: other, namespace: kong}}}
---
apiVersion: v1
kind: Service
metadata: {namespace: shop, name: web}
spec: {ports: [{port: 80}]}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {namespace: shop, name: web}
spec:
  ingressClassName: kong
  rules: [{host: shop.example.com, http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}}]
