# Three gateways. Set the image and Kudu's masters, and make three Secrets (docs/security.md):
#   kudu-gateway-tokens (tokens.yaml), kudu-gateway-https (tls.crt, tls.key), kudu-gateway-cluster (tls.crt, tls.key, ca.crt)
apiVersion: v1
kind: Service
metadata:
  name: kudu-gateway
spec:
  selector: {app: kudu-gateway}
  ports:
    - {name: https, port: 8080}
---
apiVersion: v1
kind: Service
metadata:
  name: kudu-gateway-peers
spec:
  clusterIP: None
  # A node is ready only once it has found the others.
  publishNotReadyAddresses: true
  selector: {app: kudu-gateway}
  ports:
    - {name: cluster, port: 8081}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: kudu-gateway
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app: kudu-gateway}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: kudu-gateway
spec:
  serviceName: kudu-gateway-peers
  replicas: 3
  # The founders wait for one another, so none can be ready before the next starts.
  podManagementPolicy: Parallel
  minReadySeconds: 10
  selector:
    matchLabels: {app: kudu-gateway}
  template:
    metadata:
      labels: {app: kudu-gateway}
    spec:
      terminationGracePeriodSeconds: 35
      enableServiceLinks: false
      automountServiceAccountToken: false
      securityContext: {runAsNonRoot: true, runAsUser: 10001, runAsGroup: 10001, fsGroup: 10001}
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - topologyKey: kubernetes.io/hostname
              labelSelector:
                matchLabels: {app: kudu-gateway}
      containers:
        - name: gateway
          image: kudu-gateway:latest
          env:
            - name: POD
              valueFrom:
                fieldRef: {fieldPath: metadata.name}
          args:
            - serve
            - --kudu-masters=kudu-1.example.com:7051,kudu-2.example.com:7051,kudu-3.example.com:7051
            - --node-id=$(POD)
            - --advertise=$(POD).kudu-gateway-peers:8081
            # The founders. Leave the list as it is when adding replicas: those join through it.
            - --peers=kudu-gateway-0.kudu-gateway-peers:8081,kudu-gateway-1.kudu-gateway-peers:8081,kudu-gateway-2.kudu-gateway-peers:8081
            - --listen=0.0.0.0:8080
            - --cluster-listen=0.0.0.0:8081
            - --data-dir=/var/lib/kudu-gateway/gateway-data
            - --max-memory=2GiB
            - --log-format=json
            - --tokens-file=/etc/kudu-gateway/tokens/tokens.yaml
            - --tls-cert=/etc/kudu-gateway/https/tls.crt
            - --tls-key=/etc/kudu-gateway/https/tls.key
            - --cluster-tls-cert=/etc/kudu-gateway/cluster/tls.crt
            - --cluster-tls-key=/etc/kudu-gateway/cluster/tls.key
            - --cluster-tls-ca=/etc/kudu-gateway/cluster/ca.crt
          ports:
            - {name: https, containerPort: 8080}
            - {name: cluster, containerPort: 8081}
          # A start reads the node's logs, which takes longer after an outage of Kudu.
          startupProbe:
            httpGet: {path: /livez, port: https, scheme: HTTPS}
            periodSeconds: 2
            failureThreshold: 150
          livenessProbe:
            httpGet: {path: /livez, port: https, scheme: HTTPS}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: https, scheme: HTTPS}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 5
          resources:
            requests: {cpu: "1", memory: 2560Mi}
            limits: {memory: 2560Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          # Whole directories: a subPath mount would never see a renewed Secret.
          volumeMounts:
            - {name: data, mountPath: /var/lib/kudu-gateway}
            - {name: tokens, mountPath: /etc/kudu-gateway/tokens, readOnly: true}
            - {name: https, mountPath: /etc/kudu-gateway/https, readOnly: true}
            - {name: cluster, mountPath: /etc/kudu-gateway/cluster, readOnly: true}
      volumes:
        - {name: tokens, secret: {secretName: kudu-gateway-tokens}}
        - {name: https, secret: {secretName: kudu-gateway-https}}
        - {name: cluster, secret: {secretName: kudu-gateway-cluster}}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 20Gi}
