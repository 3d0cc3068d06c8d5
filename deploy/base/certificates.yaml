# The Job fills these Secrets with self-signed key pairs and has the API server trust the webhook's.
# They are made here, empty, so that it needs no right to create a Secret.
apiVersion: v1
kind: Secret
metadata:
  name: kongrant-webhook
  namespace: kongrant
---
apiVersion: v1
kind: Secret
metadata:
  name: kong-admin
  namespace: kongrant
---
apiVersion: v1
kind: Secret
metadata:
  name: kong-admin-client
  namespace: kongrant
---
apiVersion: batch/v1
kind: Job
metadata:
  name: kongrant-certificates
  namespace: kongrant
  # As a hook, the Job is no part of what Argo CD expects to find afterwards.
  annotations: {argocd.argoproj.io/hook: Sync, argocd.argoproj.io/hook-delete-policy: BeforeHookCreation}
spec:
  # A Job cannot be edited, so it makes way for the next apply, once a sync has had time to see it end.
  ttlSecondsAfterFinished: 30
  template:
    spec:
      serviceAccountName: kongrant-certificates
      restartPolicy: OnFailure
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        runAsGroup: 1000
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: certificates
          image: kongrant:local
          command: [/kongrant, certificates]
          args: [--namespace=$(POD_NAMESPACE), --webhook=kongrant, kong-admin, kong-admin-client]
          env:
            - name: POD_NAMESPACE
              valueFrom: {fieldRef: {fieldPath: metadata.namespace}}
          resources:
            requests: {cpu: 10m, memory: 32Mi}
            limits: {memory: 128Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: kongrant-certificates
  namespace: kongrant
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: kongrant-certificates
  namespace: kongrant
rules:
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [kongrant-webhook, kong-admin, kong-admin-client]
    verbs: [get, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: kongrant-certificates
  namespace: kongrant
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: kongrant-certificates}
subjects:
  - {kind: ServiceAccount, name: kongrant-certificates, namespace: kongrant}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kongrant-webhook-trust
rules:
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingwebhookconfigurations]
    resourceNames: [kongrant]
    verbs: [get, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: kongrant-webhook-trust
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: kongrant-webhook-trust}
subjects:
  - {kind: ServiceAccount, name: kongrant-certificates, namespace: kongrant}
