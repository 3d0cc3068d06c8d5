# The platform shares one plugin by name. One Service mistypes it, one forgets the namespace, and one wants another.
{apiVersion: configuration.konghq.com/v1, kind: KongPlugin, metadata: {name: auth, namespace: platform}, plugin: key-auth}
---
apiVersion: gateway.networking.k8s.io/v1beta1
kind: ReferenceGrant
metadata: {name: shop, namespace: platform}
spec:
  from: [{group: "", kind: Service, namespace: shop}]
  to: [{group: configuration.konghq.com, kind: KongPlugin, name: auth}]
---
{apiVersion: v1, kind: Service, metadata: {name: typo, namespace: shop, annotations: {konghq.com/plugins: "platform:auht"}}, spec: {ports: [{port: 80}]}}
---
{apiVersion: v1, kind: Service, metadata: {name: bare, namespace: shop, annotations: {konghq.com/plugins: "auth"}}, spec: {ports: [{port: 80}]}}
---
{apiVersion: v1, kind: Service, metadata: {name: other, namespace: shop, annotations: {konghq.com/plugins: "platform:limit"}}, spec: {ports: [{port: 80}]}}
