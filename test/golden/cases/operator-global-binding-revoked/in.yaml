# A permitted global binding that fails closes every route. An hmac Secret has Kong Operator's label.
apiVersion: configuration.konghq.com/v1
kind: KongPlugin
metadata: {namespace: security, name: auth}
plugin: hmac-auth
---
apiVersion: configuration.konghq.com/v1alpha1
kind: KongReferenceGrant
metadata: {namespace: security, name: platform, deletionTimestamp: "2026-01-01T00:00:00Z", finalizers: [example.com/slow]}
spec:
  from: [{group: configuration.konghq.com, kind: KongPluginBinding, namespace: platform}]
  to: [{group: configuration.konghq.com, kind: KongPlugin, name: auth}]
---
apiVersion: configuration.konghq.com/v1alpha1
kind: KongPluginBinding
metadata: {namespace: platform, name: auth}
spec: {scope: GlobalInControlPlane, pluginRef: {name: auth, namespace: security}}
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
---
apiVersion: configuration.konghq.com/v1
kind: KongConsumer
metadata: {namespace: shop, name: app, annotations: {kubernetes.io/ingress.class: kong}}
username: app
credentials: [app]
---
apiVersion: v1
kind: Secret
metadata: {namespace: shop, name: app, labels: {konghq.com/credential: hmac}}
stringData: {username: app, secret: hidden}
