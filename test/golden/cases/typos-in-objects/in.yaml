# A misspelt field or plugins key blocks what depends on it. An unknown kind or annotation is
# reported.
apiVersion: configuration.konghq.com/v1
kind: KongPlugin
metadata:
  name: auth
  namespace: a
plugin: key-auth
confg: {key_names: [x-key]}
---
apiVersion: v1
kind: Service
metadata:
  name: api
  namespace: a
  annotations:
    konghq.com/plugins: "auth"
spec:
  ports: [{name: http, port: 80}]
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: api
  namespace: a
spec:
  ingressClassName: kong
  rules:
  - host: "a.test"
    http:
      paths:
      - {path: '/', pathType: Prefix, backend: {service: {name: api, port: {number: 80}}}}
---
apiVersion: configuration.konghq.com/v1
kind: KongPlugin
metadata:
  name: auth
  namespace: b
plugin: key-auth
---
apiVersion: v1
kind: Service
metadata:
  name: api
  namespace: b
spec:
  ports: [{name: http, port: 80}]
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: api
  namespace: b
  annotations:
    konghq.com/plugin: "auth"
spec:
  ingressClassName: kong
  rules:
  - host: "b.test"
    http:
      paths:
      - {path: '/', pathType: Prefix, backend: {service: {name: api, port: {number: 80}}}}
---
apiVersion: v1
kind: Service
metadata:
  name: api
  namespace: c
spec:
  ports: [{name: http, port: 80}]
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: api
  namespace: c
  anotations:
    konghq.com/plugins: "auth"
spec:
  ingressClassName: kong
  rules:
  - host: "c.test"
    http:
      paths:
      - {path: '/', pathType: Prefix, backend: {service: {name: api, port: {number: 80}}}}
---
apiVersion: v1
kind: Service
metadata:
  name: api
  namespace: d
  annotations:
    konghq.com/strip-path: "true"
    konghq.com/retires: "1"
spec:
  ports: [{name: http, port: 80}]
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: api
  namespace: d
spec:
  ingressClassName: kong
  rules:
  - host: "d.test"
    http:
      paths:
      - {path: '/', pathType: Prefix, backend: {service: {name: api, port: {number: 80}}}}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: classless
  namespace: d
spec:
  rules:
  - host: "e.test"
    http:
      paths:
      - {path: '/', pathType: Prefix, backend: {service: {name: api, port: {number: 80}}}}
---
apiVersion: configuration.konghq.com/v1alpha1
kind: KongKey
metadata:
  name: tcp
  namespace: d
  annotations:
    kubernetes.io/ingress.class: "kong"
spec: {}
