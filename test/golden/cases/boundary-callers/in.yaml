# shop admits partners to its API. lab is admitted nowhere, and calls itself staff.
{apiVersion: configuration.konghq.com/v1, kind: KongPlugin, metadata: {name: auth, namespace: shop}, plugin: key-auth, config: {run_on_preflight: false}}
---
{apiVersion: configuration.konghq.com/v1, kind: KongPlugin, metadata: {name: staff, namespace: shop}, plugin: acl, config: {allow: [staff]}}
---
{apiVersion: configuration.konghq.com/v1, kind: KongPlugin, metadata: {name: limit, namespace: shop}, plugin: rate-limiting, config: {minute: 5, policy: local}}
---
{apiVersion: v1, kind: Service, metadata: {name: api, namespace: shop, annotations: {konghq.com/plugins: "auth, limit"}}, spec: {ports: [{port: 80}]}}
---
{apiVersion: v1, kind: Service, metadata: {name: admin, namespace: shop, annotations: {konghq.com/plugins: "auth, staff"}}, spec: {ports: [{port: 80}]}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: api, namespace: shop}
spec:
  ingressClassName: kong
  rules:
    - host: shop.test
      http:
        paths:
          - {path: /api, pathType: ImplementationSpecific, backend: {service: {name: api, port: {number: 80}}}}
          - {path: /admin, pathType: ImplementationSpecific, backend: {service: {name: admin, port: {number: 80}}}}
---
apiVersion: gateway.networking.k8s.io/v1beta1
kind: ReferenceGrant
metadata: {name: partners, namespace: shop}
spec:
  from: [{group: configuration.konghq.com, kind: KongConsumer, namespace: partners}]
  to: [{group: "", kind: Service, name: api}]
---
{apiVersion: configuration.konghq.com/v1, kind: KongConsumer, username: own, credentials: [key, group],
  metadata: {name: own, namespace: shop, annotations: {kubernetes.io/ingress.class: kong, konghq.com/plugins: ""}}}
---
{apiVersion: v1, kind: Secret, metadata: {name: key, namespace: shop, labels: {konghq.com/credential: key-auth}}, stringData: {key: hidden-own}}
---
{apiVersion: v1, kind: Secret, metadata: {name: group, namespace: shop, labels: {konghq.com/credential: acl}}, stringData: {group: staff}}
---
{apiVersion: configuration.konghq.com/v1, kind: KongConsumer, username: alice, credentials: [key, group],
  metadata: {name: alice, namespace: partners, annotations: {kubernetes.io/ingress.class: kong, konghq.com/plugins: "more"}}}
---
{apiVersion: v1, kind: Secret, metadata: {name: key, namespace: partners, labels: {konghq.com/credential: key-auth}}, stringData: {key: hidden-alice}}
---
{apiVersion: v1, kind: Secret, metadata: {name: group, namespace: partners, labels: {konghq.com/credential: acl}}, stringData: {group: staff}}
---
{apiVersion: configuration.konghq.com/v1, kind: KongConsumer, username: eve, credentials: [key, group],
  metadata: {name: eve, namespace: lab, annotations: {kubernetes.io/ingress.class: kong, konghq.com/plugins: ""}}}
---
{apiVersion: v1, kind: Secret, metadata: {name: key, namespace: lab, labels: {konghq.com/credential: key-auth}}, stringData: {key: hidden-eve}}
---
{apiVersion: v1, kind: Secret, metadata: {name: group, namespace: lab, labels: {konghq.com/credential: acl}}, stringData: {group: staff}}
---
{apiVersion: configuration.konghq.com/v1, kind: KongPlugin, metadata: {name: more, namespace: partners}, plugin: rate-limiting, config: {minute: 500, policy: local}}
