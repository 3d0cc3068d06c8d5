# Each route was meant to have key-auth. Only "both" is served, and it has it.
apiVersion: configuration.konghq.com/v1
kind: KongPlugin
metadata: {name: auth, namespace: shop}
plugin: key-auth
---
apiVersion: v1
kind: Service
metadata: {name: api, namespace: shop}
spec: {ports: [{port: 80}]}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: label, namespace: shop, labels: {konghq.com/plugins: auth}}
spec:
  ingressClassName: kong
  rules:
    - host: label.test
      http:
        paths:
          - {path: "/", pathType: ImplementationSpecific, backend: {service: {name: api, port: {number: 80}}}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: both, namespace: shop, labels: {konghq.com/plugins: auth}, annotations: {konghq.com/plugins: auth}}
spec:
  ingressClassName: kong
  rules:
    - host: both.test
      http:
        paths:
          - {path: "/", pathType: ImplementationSpecific, backend: {service: {name: api, port: {number: 80}}}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: prefix, namespace: shop, annotations: {configuration.konghq.com/plugins: auth}}
spec:
  ingressClassName: kong
  rules:
    - host: prefix.test
      http:
        paths:
          - {path: "/", pathType: ImplementationSpecific, backend: {service: {name: api, port: {number: 80}}}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: version, namespace: shop}
spec:
  ingressClassName: kong
  rules:
    - host: version.test
      http:
        paths:
          - {path: "/", pathType: ImplementationSpecific, backend: {service: {name: api, port: {number: 80}}}}
---
apiVersion: configuration.konghq.com/v1
kind: KongPluginBinding
metadata: {name: version, namespace: shop}
spec:
  pluginRef: {name: auth}
  targets: {routeRef: {group: networking.k8s.io, kind: Ingress, name: version}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: kind, namespace: shop}
spec:
  ingressClassName: kong
  rules:
    - host: kind.test
      http:
        paths:
          - {path: "/", pathType: ImplementationSpecific, backend: {service: {name: api, port: {number: 80}}}}
---
apiVersion: configuration.konghq.com/v1alpha1
kind: KongPluginBinding
metadata: {name: kind, namespace: shop}
spec:
  pluginRef: {name: auth}
  targets: {routeRef: {group: networking.k8s.io, kind: ingress, name: kind}}
---
apiVersion: v1
kind: Service
metadata: {name: bare, namespace: shop}
spec: {ports: [{port: 80}]}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: bare, namespace: shop}
spec:
  ingressClassName: kong
  rules:
    - host: bare.test
      http:
        paths:
          - {path: "/", pathType: ImplementationSpecific, backend: {service: {name: bare, port: {number: 80}}}}
---
apiVersion: configuration.konghq.com/v1alpha1
kind: KongPluginBinding
metadata: {name: bare, namespace: shop}
spec:
  pluginRef: {name: auth}
  targets: {serviceRef: {name: bare}}
---
apiVersion: networking.k8s.io/v1
kind: Ingres
metadata: {name: misspelt, namespace: shop}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: paths, namespace: shop, annotations: {konghq.com/plugins: auth}}
spec:
  ingressClassName: kong
  rules:
    - host: both.test
      http:
        paths:
          - {path: /admin, pathType: prefix, backend: {service: {name: api, port: {number: 80}}}}
          - {path: staff, pathType: Exact, backend: {service: {name: api, port: {number: 80}}}}
