# The default class takes objects that name none, and its parameters apply. Another class is left
# alone.
apiVersion: networking.k8s.io/v1
kind: IngressClass
metadata:
  name: kong
  annotations:
    ingressclass.kubernetes.io/is-default-class: "true"
spec:
  controller: ingress-controllers.konghq.com/kong
  parameters: {apiGroup: configuration.konghq.com, kind: IngressClassParameters, scope: Namespace, namespace: kong, name: legacy}
---
apiVersion: configuration.konghq.com/v1alpha1
kind: IngressClassParameters
metadata:
  name: legacy
  namespace: kong
spec: {serviceUpstream: true, enableLegacyRegexDetection: true}
---
apiVersion: v1
kind: Service
metadata:
  name: api
  namespace: shop
spec:
  ports: [{name: http, port: 80}]
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: api
  namespace: shop
spec:
  rules:
  - host: "shop.test"
    http:
      paths:
      - {path: '/items/\d+', pathType: ImplementationSpecific, backend: {service: {name: api, port: {number: 80}}}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: other
  namespace: shop
spec:
  ingressClassName: nginx
  rules:
  - host: "other.test"
    http:
      paths:
      - {path: '/', pathType: Prefix, backend: {service: {name: api, port: {number: 80}}}}
---
apiVersion: configuration.konghq.com/v1
kind: KongConsumer
metadata:
  name: alice
  namespace: shop
username: alice
