# A facade's annotations replace those of its Service one by one. A KongIngress sets the upstream, and a
# terminating pod that still serves is a target of weight 0.
apiVersion: v1
kind: Service
metadata: {name: web, namespace: shop, annotations: {konghq.com/plugins: limit, konghq.com/retries: "1", konghq.com/override: sticky}}
spec: {ports: [{name: http, port: 80}]}
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: {name: web, namespace: shop, labels: {kubernetes.io/service-name: web}}
addressType: IPv4
endpoints: [{addresses: [10.0.0.1]}, {addresses: [10.0.0.2], conditions: {ready: false, serving: true, terminating: true}},
  {addresses: [10.0.0.3], conditions: {ready: false, serving: false, terminating: true}}]
ports: [{name: http, port: 8080}]
---
apiVersion: configuration.konghq.com/v1
kind: KongIngress
metadata: {name: sticky, namespace: shop}
upstream: {hash_on: ip, algorithm: consistent-hashing, host_header: web.internal}
route: {methods: [GET]}
---
apiVersion: configuration.konghq.com/v1
kind: KongPlugin
metadata: {name: limit, namespace: shop}
plugin: rate-limiting
config: {minute: 5}
---
apiVersion: configuration.konghq.com/v1
kind: KongPlugin
metadata: {name: cors, namespace: shop}
plugin: cors
---
apiVersion: incubator.ingress-controller.konghq.com/v1alpha1
kind: KongServiceFacade
metadata: {name: own, namespace: shop, annotations: {kubernetes.io/ingress.class: kong, konghq.com/plugins: cors, konghq.com/retries: "2"}}
spec: {backendRef: {name: web, port: 80}}
---
apiVersion: incubator.ingress-controller.konghq.com/v1alpha1
kind: KongServiceFacade
metadata: {name: plain, namespace: shop, annotations: {kubernetes.io/ingress.class: kong}}
spec: {backendRef: {name: web, port: 80}}
---
apiVersion: incubator.ingress-controller.konghq.com/v1alpha1
kind: KongServiceFacade
metadata: {name: denied, namespace: shop, annotations: {kubernetes.io/ingress.class: kong, konghq.com/plugins: "platform:auth"}}
spec: {backendRef: {name: web, port: 80}}
---
apiVersion: incubator.ingress-controller.konghq.com/v1alpha1
kind: KongServiceFacade
metadata: {name: dangling, namespace: shop, annotations: {kubernetes.io/ingress.class: kong}}
spec: {backendRef: {name: absent, port: 80}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: shop, namespace: shop}
spec:
  ingressClassName: kong
  rules:
    - host: shop.example
      http:
        paths:
          - {path: /own, pathType: ImplementationSpecific, backend: {resource: {apiGroup: incubator.ingress-controller.konghq.com, kind: KongServiceFacade, name: own}}}
          - {path: /plain, pathType: ImplementationSpecific, backend: {resource: {apiGroup: incubator.ingress-controller.konghq.com, kind: KongServiceFacade, name: plain}}}
          - {path: /denied, pathType: ImplementationSpecific, backend: {resource: {apiGroup: incubator.ingress-controller.konghq.com, kind: KongServiceFacade, name: denied}}}
          - {path: /dangling, pathType: ImplementationSpecific, backend: {resource: {apiGroup: incubator.ingress-controller.konghq.com, kind: KongServiceFacade, name: dangling}}}
          - {path: /absent, pathType: ImplementationSpecific, backend: {resource: {apiGroup: incubator.ingress-controller.konghq.com, kind: KongServiceFacade, name: absent}}}
