apiVersion: apps/v1
kind: Deployment
metadata:
  name: kong
  namespace: kongrant
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/name: kong}
  template:
    metadata:
      labels: {app.kubernetes.io/name: kong}
    spec:
      automountServiceAccountToken: false
      # The variables of Services named kong-* would look like Kong's settings.
      enableServiceLinks: false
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
            matchLabels: {app.kubernetes.io/name: kong}
      containers:
        - name: kong
          image: kong:3.9
          env:
            - {name: KONG_DATABASE, value: "off"}
            - {name: KONG_ROUTER_FLAVOR, value: expressions}
            - {name: KONG_ANONYMOUS_REPORTS, value: "off"}
            - {name: KONG_PREFIX, value: /kong_prefix}
            - {name: KONG_NGINX_WORKER_PROCESSES, value: "2"}
            - {name: KONG_PROXY_LISTEN, value: "0.0.0.0:8000, [::]:8000, 0.0.0.0:8443 http2 ssl, [::]:8443 http2 ssl"}
            - {name: KONG_PORT_MAPS, value: "80:8000, 443:8443"}
            - {name: KONG_STATUS_LISTEN, value: "0.0.0.0:8100, [::]:8100"}
            - {name: KONG_ADMIN_LISTEN, value: "0.0.0.0:8444 ssl, [::]:8444 ssl"}
            - {name: KONG_ADMIN_GUI_LISTEN, value: "off"}
            - {name: KONG_ADMIN_SSL_CERT, value: /kong-admin/tls.crt}
            - {name: KONG_ADMIN_SSL_CERT_KEY, value: /kong-admin/tls.key}
            # Only the controller has this certificate's key. That holds where NetworkPolicies are not
            # enforced, and against a route that leads from the proxy to its own pod.
            - {name: KONG_NGINX_ADMIN_SSL_VERIFY_CLIENT, value: "on"}
            - {name: KONG_NGINX_ADMIN_SSL_CLIENT_CERTIFICATE, value: /kong-admin-client/tls.crt}
            # The whole configuration is one request, and Kong's own limit is 10 MiB.
            - {name: KONG_NGINX_ADMIN_CLIENT_MAX_BODY_SIZE, value: 256m}
            - {name: KONG_PROXY_ACCESS_LOG, value: /dev/stdout}
            - {name: KONG_PROXY_ERROR_LOG, value: /dev/stderr}
            - {name: KONG_ADMIN_ACCESS_LOG, value: "off"}
            - {name: KONG_ADMIN_ERROR_LOG, value: /dev/stderr}
            - {name: KONG_STATUS_ERROR_LOG, value: /dev/stderr}
          ports:
            - {name: proxy, containerPort: 8000}
            - {name: proxy-tls, containerPort: 8443}
            - {name: admin-tls, containerPort: 8444}
            - {name: status, containerPort: 8100}
          # Loading a large configuration keeps a worker busy for many seconds.
          livenessProbe:
            httpGet: {path: /status, port: status}
            timeoutSeconds: 10
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /status/ready, port: status}
            periodSeconds: 5
            timeoutSeconds: 10
            # Kong is ready as soon as it has stored a configuration, before its workers serve every route.
            successThreshold: 3
          lifecycle:
            preStop:
              exec: {command: [kong, quit, --wait=15]}
          resources:
            requests: {cpu: 500m, memory: 1Gi}
            limits: {memory: 4Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: prefix, mountPath: /kong_prefix}
            - {name: tmp, mountPath: /tmp}
            - {name: kong-admin, mountPath: /kong-admin, readOnly: true}
            - {name: kong-admin-client, mountPath: /kong-admin-client, readOnly: true}
      volumes:
        - {name: prefix, emptyDir: {}}
        - {name: tmp, emptyDir: {}}
        - name: kong-admin
          secret:
            secretName: kong-admin
            items: [{key: tls.crt, path: tls.crt}, {key: tls.key, path: tls.key}]
        - name: kong-admin-client
          secret:
            secretName: kong-admin-client
            items: [{key: tls.crt, path: tls.crt}]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: kong
  namespace: kongrant
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/name: kong}
---
apiVersion: v1
kind: Service
metadata:
  name: kong-proxy
  namespace: kongrant
spec:
  type: LoadBalancer
  selector: {app.kubernetes.io/name: kong}
  ports:
    - {name: proxy, port: 80, targetPort: proxy}
    - {name: proxy-tls, port: 443, targetPort: proxy-tls}
---
# The controller finds each Kong pod in this Service's EndpointSlices.
apiVersion: v1
kind: Service
metadata:
  name: kong-admin
  namespace: kongrant
spec:
  clusterIP: None
  selector: {app.kubernetes.io/name: kong}
  ports:
    - {name: admin-tls, port: 8444, targetPort: admin-tls}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: kong
  namespace: kongrant
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: kong}
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: proxy}, {port: proxy-tls}]
    - ports: [{port: admin-tls}]
      from:
        - podSelector:
            matchLabels: {app.kubernetes.io/name: kongrant}
