apiVersion: apps/v1
kind: Deployment
metadata:
  name: kongrant
  namespace: kongrant
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/name: kongrant}
  template:
    metadata:
      labels: {app.kubernetes.io/name: kongrant}
    spec:
      serviceAccountName: kongrant
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        runAsGroup: 1000
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: kongrant}
      containers:
        - name: controller
          image: kongrant:local
          env:
            - name: POD_NAME
              valueFrom: {fieldRef: {fieldPath: metadata.name}}
            - name: POD_NAMESPACE
              valueFrom: {fieldRef: {fieldPath: metadata.namespace}}
            - {name: CONTROLLER_ELECTION_ID, value: kongrant}
            - {name: CONTROLLER_PUBLISH_SERVICE, value: $(POD_NAMESPACE)/kong-proxy}
            - {name: CONTROLLER_KONG_ADMIN_SVC, value: $(POD_NAMESPACE)/kong-admin}
            - {name: CONTROLLER_KONG_ADMIN_TLS_SERVER_NAME, value: kong-admin.$(POD_NAMESPACE).svc}
            - {name: CONTROLLER_KONG_ADMIN_CA_CERT_FILE, value: /kong-admin/tls.crt}
            - {name: CONTROLLER_KONG_ADMIN_TLS_CLIENT_CERT_FILE, value: /kong-admin-client/tls.crt}
            - {name: CONTROLLER_KONG_ADMIN_TLS_CLIENT_KEY_FILE, value: /kong-admin-client/tls.key}
            - {name: CONTROLLER_ADMISSION_WEBHOOK_LISTEN, value: ":8080"}
            - {name: CONTROLLER_ADMISSION_WEBHOOK_CERT_FILE, value: /admission-webhook/tls.crt}
            - {name: CONTROLLER_ADMISSION_WEBHOOK_KEY_FILE, value: /admission-webhook/tls.key}
          ports:
            - {name: webhook, containerPort: 8080}
            - {name: health, containerPort: 10254}
            - {name: metrics, containerPort: 10255}
          livenessProbe:
            httpGet: {path: /healthz, port: health}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: health}
            periodSeconds: 5
            timeoutSeconds: 5
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            limits: {memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: webhook, mountPath: /admission-webhook, readOnly: true}
            - {name: kong-admin, mountPath: /kong-admin, readOnly: true}
            - {name: kong-admin-client, mountPath: /kong-admin-client, readOnly: true}
      # With the keys listed, a pod waits until the Secrets are filled.
      volumes:
        - name: webhook
          secret:
            secretName: kongrant-webhook
            items: [{key: tls.crt, path: tls.crt}, {key: tls.key, path: tls.key}]
        - name: kong-admin
          secret:
            secretName: kong-admin
            items: [{key: tls.crt, path: tls.crt}]
        - name: kong-admin-client
          secret:
            secretName: kong-admin-client
            items: [{key: tls.crt, path: tls.crt}, {key: tls.key, path: tls.key}]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: kongrant
  namespace: kongrant
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/name: kongrant}
---
apiVersion: v1
kind: Service
metadata:
  name: kongrant-metrics
  namespace: kongrant
  labels: {app.kubernetes.io/name: kongrant}
spec:
  selector: {app.kubernetes.io/name: kongrant}
  ports:
    - {name: metrics, port: 10255, targetPort: metrics}
---
apiVersion: networking.k8s.io/v1
kind: IngressClass
metadata:
  name: kong
spec:
  controller: ingress-controllers.konghq.com/kong
