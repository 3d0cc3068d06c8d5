# The blog team admits only its own consumers.
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: api, namespace: blog}
spec:
  ingressClassName: kong
  rules:
    - host: blog.test
      http:
        paths:
          - {path: /, pathType: Prefix, backend: {service: {name: api, port: {number: 80}}}}
---
apiVersion: v1
kind: Service
metadata:
  name: api
  namespace: blog
  annotations: {konghq.com/plugins: "platform:auth, platform:free"}
spec:
  selector: {app: api}
  ports: [{port: 80}]
---
apiVersion: configuration.konghq.com/v1
kind: KongConsumer
metadata:
  name: editor
  namespace: blog
  annotations: {kubernetes.io/ingress.class: kong}
username: editor
credentials: [editor]
---
apiVersion: v1
kind: Secret
metadata:
  name: editor
  namespace: blog
  labels: {konghq.com/credential: key-auth}
stringData: {key: editor-example-key}
