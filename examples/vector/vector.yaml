secret:
  files:
    type: directory
    path: /etc/vector/secrets # holds the file gateway_token
    remove_trailing_whitespace: true

sources:
  app:
    type: file
    include: [/var/log/app/*.log]

transforms:
  rows:
    type: remap
    inputs: [app]
    source: |
      . = {"id": uuid_v4(), "time": .timestamp, "host": .host, "message": .message}

sinks:
  kudu:
    type: http
    inputs: [rows]
    uri: http://127.0.0.1:8080/v1/streams/logs/records
    auth: {strategy: bearer, token: "SECRET[files.gateway_token]"}
    encoding: {codec: json}
    compression: gzip
    acknowledgements: {enabled: true}
