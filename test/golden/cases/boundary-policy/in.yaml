# The policy blocks the route with no authentication, exempts the solver, refuses a type and leaves out what is over budget.
apiVersion: v1
kind: ConfigMap
metadata: {name: policy, namespace: kong}
data:
  policy.yaml: |
    require:
      - anyOf: [key-auth, jwt]
        except:
          - paths: [/.well-known/acme-challenge/*]
    namespaces:
      "*": {refusePlugins: [aws-lambda], maxRoutes: 3}
---
{apiVersion: v1, kind: Service, metadata: {name: api, namespace: shop}, spec: {ports: [{port: 80}]}}
---
{apiVersion: configuration.konghq.com/v1, kind: KongPlugin, metadata: {name: auth, namespace: shop}, plugin: key-auth}
---
{apiVersion: configuration.konghq.com/v1, kind: KongPlugin, metadata: {name: lambda, namespace: shop}, plugin: aws-lambda}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: api, namespace: shop, annotations: {konghq.com/plugins: auth}}
spec:
  ingressClassName: kong
  rules:
  - host: shop.test
    http: {paths: [{path: /api, pathType: ImplementationSpecific, backend: {service: {name: api, port: {number: 80}}}}]}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: cm-acme-http-solver, namespace: shop}
spec:
  ingressClassName: kong
  rules:
  - host: shop.test
    http: {paths: [{path: /.well-known/acme-challenge/token, pathType: ImplementationSpecific, backend: {service: {name: api, port: {number: 80}}}}]}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: open, namespace: shop}
spec:
  ingressClassName: kong
  rules:
  - host: shop.test
    http:
      paths:
      - {path: /.well-known/acme-challenge/other, pathType: ImplementationSpecific, backend: {service: {name: api, port: {number: 80}}}}
      - {path: /open, pathType: ImplementationSpecific, backend: {service: {name: api, port: {number: 80}}}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: surplus, namespace: shop}
spec:
  ingressClassName: kong
  rules:
  - host: shop.test
    http: {paths: [{path: /surplus, pathType: ImplementationSpecific, backend: {service: {name: api, port: {number: 80}}}}]}
