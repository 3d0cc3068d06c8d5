# upstreamRef, and a host that names an upstream. Namespaces granted, named, denied and revoked have a grant for
# the kind, one by name, none, and one that is being deleted.
apiVersion: configuration.konghq.com/v1alpha1
kind: KongUpstream
metadata: {namespace: shop, name: pool, creationTimestamp: "2026-01-01T00:00:00Z"}
spec: {name: pool, algorithm: consistent-hashing, hash_on: ip, healthchecks: {passive: {unhealthy: {http_failures: 3}}, threshold: 12.5}}
---
apiVersion: configuration.konghq.com/v1alpha1
kind: KongReferenceGrant
metadata: {namespace: shop, name: granted}
spec:
  from: [{group: configuration.konghq.com, kind: KongTarget, namespace: granted}, {group: configuration.konghq.com, kind: KongService, namespace: granted}]
  to: [{group: configuration.konghq.com, kind: KongUpstream}]
---
apiVersion: configuration.konghq.com/v1alpha1
kind: KongReferenceGrant
metadata: {namespace: shop, name: named}
spec:
  from: [{group: configuration.konghq.com, kind: KongTarget, namespace: named}, {group: configuration.konghq.com, kind: KongService, namespace: named}]
  to: [{group: configuration.konghq.com, kind: KongUpstream, name: pool}]
---
apiVersion: configuration.konghq.com/v1alpha1
kind: KongReferenceGrant
metadata: {namespace: shop, name: revoked, deletionTimestamp: "2026-01-01T00:00:00Z", finalizers: [example.com/slow]}
spec:
  from: [{group: configuration.konghq.com, kind: KongTarget, namespace: revoked}, {group: configuration.konghq.com, kind: KongService, namespace: revoked}]
  to: [{group: configuration.konghq.com, kind: KongUpstream}]
---
apiVersion: configuration.konghq.com/v1alpha1
kind: KongTarget
metadata: {namespace: granted, name: one}
spec: {target: "127.0.0.1:80", weight: 10, upstreamRef: {name: pool, namespace: shop}}
---
apiVersion: configuration.konghq.com/v1alpha1
kind: KongService
metadata: {namespace: granted, name: api}
spec: {host: pool}
---
apiVersion: configuration.konghq.com/v1alpha1
kind: KongTarget
metadata: {namespace: named, name: one}
spec: {target: "127.0.0.2:80", weight: 10, upstreamRef: {name: pool, namespace: shop}}
---
apiVersion: configuration.konghq.com/v1alpha1
kind: KongService
metadata: {namespace: named, name: api}
spec: {host: pool}
---
apiVersion: configuration.konghq.com/v1alpha1
kind: KongTarget
metadata: {namespace: denied, name: one}
spec: {target: "127.0.0.3:80", weight: 10, upstreamRef: {name: pool, namespace: shop}}
---
apiVersion: configuration.konghq.com/v1alpha1
kind: KongService
metadata: {namespace: denied, name: api}
spec: {host: pool}
---
apiVersion: configuration.konghq.com/v1alpha1
kind: KongTarget
metadata: {namespace: revoked, name: one}
spec: {target: "127.0.0.4:80", weight: 10, upstreamRef: {name: pool, namespace: shop}}
---
apiVersion: configuration.konghq.com/v1alpha1
kind: KongService
metadata: {namespace: revoked, name: api}
spec: {host: pool}
---
apiVersion: configuration.konghq.com/v1alpha1
kind: KongTarget
metadata: {namespace: shop, name: repeat}
spec: {target: "127.0.0.1:080", upstreamRef: {name: pool}}
---
apiVersion: configuration.konghq.com/v1alpha1
kind: KongTarget
metadata: {namespace: shop, name: six}
spec: {target: "[::1]", upstreamRef: {name: pool}}
