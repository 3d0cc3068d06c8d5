apiVersion: configuration.konghq.com/v1
kind: KongPlugin
metadata: {name: typo}
plugin: rate-limiting
config:
  minutes: 5
---
apiVersion: configuration.konghq.com/v1
kind: KongPlugin
metadata: {name: patched}
plugin: rate-limiting
configPatches: [{path: /minute, valueFrom: {secretKeyRef: {name: values, key: word}}}]
---
apiVersion: configuration.konghq.com/v1
kind: KongPlugin
metadata: {name: office}
plugin: rate-limiting
config: {second: 10, minute: 1}
---
apiVersion: configuration.konghq.com/v1
kind: KongPlugin
metadata: {name: secret-office}
plugin: rate-limiting
configFrom: {secretKeyRef: {name: values, key: config}}
---
apiVersion: configuration.konghq.com/v1
kind: KongPlugin
metadata: {name: sound}
plugin: ip-restriction
config: {allow: [10.0.0.0/8]}
---
apiVersion: v1
kind: Secret
metadata: {name: values}
stringData: {word: hidden, config: "{second: 10, minute: 1, error_message: hidden}"}
---
apiVersion: v1
kind: Service
metadata: {name: api, annotations: {konghq.com/plugins: typo}}
spec: {ports: [{port: 80}]}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: api}
spec:
  ingressClassName: kong
  defaultBackend: {service: {name: api, port: {number: 80}}}
