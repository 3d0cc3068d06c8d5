# The lab team uses the same login, and its key opens nothing of the others'.
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: api, namespace: lab}
spec:
  ingressClassName: kong
  rules:
    - host: lab.test
      http:
        paths:
          - {path: /, pathType: Prefix, backend: {service: {name: api, port: {number: 80}}}}
---
apiVersion: v1
kind: Service
metadata:
  name: api
  namespace: lab
  annotations: {konghq.com/plugins: "platform:auth, platform:free"}
spec:
  selector: {app: api}
  ports: [{port: 80}]
---
apiVersion: configuration.konghq.com/v1
kind: KongConsumer
metadata:
  name: intern
  namespace: lab
  annotations: {kubernetes.io/ingress.class: kong}
username: intern
credentials: [intern]
---
apiVersion: v1
kind: Secret
metadata:
  name: intern
  namespace: lab
  labels: {konghq.com/credential: key-auth}
stringData: {key: intern-example-key}
