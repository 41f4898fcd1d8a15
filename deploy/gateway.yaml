# /etc/kudu-gateway/gateway.yaml on the first of three nodes. Only the first three lines differ between them.
node-id: n1
advertise: gateway-1.example.com:8081
advertise-url: https://gateway-1.example.com:8080

peers: [gateway-1.example.com:8081, gateway-2.example.com:8081, gateway-3.example.com:8081]
listen: 0.0.0.0:8080
cluster-listen: 0.0.0.0:8081
data-dir: /var/lib/kudu-gateway
max-memory: 2GiB

kudu-masters: [kudu-1.example.com:7051, kudu-2.example.com:7051, kudu-3.example.com:7051]
# kudu-keytab: /etc/kudu-gateway/gateway.keytab

tokens-file: /etc/kudu-gateway/tokens.yaml
# If a proxy in front does TLS, `behind-tls-proxy: true` takes the place of the next two lines.
tls-cert: /etc/kudu-gateway/https.crt
tls-key: /etc/kudu-gateway/https.key
cluster-tls-cert: /etc/kudu-gateway/cluster.crt
cluster-tls-key: /etc/kudu-gateway/cluster.key
cluster-tls-ca: /etc/kudu-gateway/cluster-ca.crt
