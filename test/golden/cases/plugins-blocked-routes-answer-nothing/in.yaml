# Nothing grants platform:auth. A blocked route loses its own plugins that could answer, and keeps the others.
# It gets a pre-function where its Service's plugin, or a caller's, could answer.
{apiVersion: configuration.konghq.com/v1, kind: KongPlugin, metadata: {name: function, namespace: shop}, plugin: aws-lambda, config: {function_name: f}}
---
{apiVersion: configuration.konghq.com/v1, kind: KongPlugin, metadata: {name: cors, namespace: shop}, plugin: cors}
---
{apiVersion: configuration.konghq.com/v1, kind: KongPlugin, metadata: {name: keys, namespace: shop}, plugin: key-auth}
---
{apiVersion: configuration.konghq.com/v1, kind: KongPlugin, metadata: {name: cache, namespace: shop}, plugin: proxy-cache, config: {strategy: memory}}
---
apiVersion: configuration.konghq.com/v1
kind: KongConsumer
metadata: {name: alice, namespace: shop, annotations: {kubernetes.io/ingress.class: kong, konghq.com/plugins: cache}}
username: alice
---
{apiVersion: v1, kind: Service, metadata: {name: plain, namespace: shop}, spec: {ports: [{port: 80}]}}
---
{apiVersion: v1, kind: Service, metadata: {name: lambda, namespace: shop, annotations: {konghq.com/plugins: function}}, spec: {ports: [{port: 80}]}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: own, namespace: shop, annotations: {konghq.com/plugins: "platform:auth, function, cors"}}
spec:
  ingressClassName: kong
  rules: [{host: own.test, http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: plain, port: {number: 80}}}}]}}]
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: services, namespace: shop, annotations: {konghq.com/plugins: "platform:auth"}}
spec:
  ingressClassName: kong
  rules: [{host: services.test, http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: lambda, port: {number: 80}}}}]}}]
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: callers, namespace: shop, annotations: {konghq.com/plugins: "platform:auth, keys"}}
spec:
  ingressClassName: kong
  rules: [{host: callers.test, http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: plain, port: {number: 80}}}}]}}]
