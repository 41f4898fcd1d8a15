# A Kudu and three gateways on one machine, for trying things: docker compose up --build
# The gateways answer at http://localhost:8080, 8180 and 8280. Nothing here has tokens or TLS.

x-kudu: &kudu
  image: apache/kudu:${KUDU_VERSION:-1.18.1}
  restart: unless-stopped

x-health: &health
  interval: 5s
  timeout: 3s
  retries: 24

x-gateway: &gateway
  build: .
  restart: unless-stopped
  stop_grace_period: 30s
  mem_limit: 1280m
  depends_on:
    kudu-tserver: {condition: service_healthy}
  environment:
    GATEWAY_KUDU_MASTERS: kudu-master:7051
    GATEWAY_DATA_DIR: /var/lib/kudu-gateway/gateway-data
    GATEWAY_LISTEN: 0.0.0.0:8080
    GATEWAY_CLUSTER_LISTEN: 0.0.0.0:8081
    GATEWAY_PEERS: gateway-1:8081,gateway-2:8081,gateway-3:8081
    GATEWAY_MAX_MEMORY: 1GiB
    GATEWAY_INSECURE: "true" # the ports are published on loopback only
  healthcheck:
    <<: *health
    test: [CMD, curl, -fsS, "http://127.0.0.1:8080/readyz"]

services:
  # The two clock flags keep Kudu from probing cloud metadata addresses and outside time servers.
  kudu-master:
    <<: *kudu
    command: >
      kudu master run --fs_wal_dir=/var/lib/kudu/master --default_num_replicas=1
      --rpc_bind_addresses=0.0.0.0:7051 --rpc_advertised_addresses=kudu-master:7051 --webserver_enabled=false
      --wall_clock_jump_detection=disabled --time_source=system_unsync
      --undefok=wall_clock_jump_detection,host_for_tests --unlock_unsafe_flags --unlock_experimental_flags
      --enable_minidumps=false --logtostderr
    volumes: ["kudu-master:/var/lib/kudu"]
    healthcheck:
      <<: *health
      test: [CMD, bash, -c, ": </dev/tcp/127.0.0.1/7051"]

  kudu-tserver:
    <<: *kudu
    command: >
      kudu tserver run --fs_wal_dir=/var/lib/kudu/tserver --tserver_master_addrs=kudu-master:7051
      --rpc_bind_addresses=0.0.0.0:7050 --rpc_advertised_addresses=kudu-tserver:7050 --webserver_enabled=false
      --wall_clock_jump_detection=disabled --time_source=system_unsync
      --undefok=wall_clock_jump_detection,host_for_tests --unlock_unsafe_flags --unlock_experimental_flags
      --enable_minidumps=false --logtostderr
    volumes: ["kudu-tserver:/var/lib/kudu"]
    depends_on:
      kudu-master: {condition: service_healthy}
    healthcheck:
      <<: *health
      test: [CMD, bash, -c, ": </dev/tcp/127.0.0.1/7050"]

  gateway-1:
    <<: *gateway
    command: serve --node-id n1 --advertise gateway-1:8081 --advertise-url http://localhost:8080
    ports: ["127.0.0.1:8080:8080"]
    volumes: ["gateway-1:/var/lib/kudu-gateway"]

  gateway-2:
    <<: *gateway
    command: serve --node-id n2 --advertise gateway-2:8081 --advertise-url http://localhost:8180
    ports: ["127.0.0.1:8180:8080"]
    volumes: ["gateway-2:/var/lib/kudu-gateway"]

  gateway-3:
    <<: *gateway
    command: serve --node-id n3 --advertise gateway-3:8081 --advertise-url http://localhost:8280
    ports: ["127.0.0.1:8280:8080"]
    volumes: ["gateway-3:/var/lib/kudu-gateway"]

volumes:
  kudu-master:
  kudu-tserver:
  gateway-1:
  gateway-2:
  gateway-3:
