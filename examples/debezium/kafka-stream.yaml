name: shop
table: shop_${source.table}
tables: {create: true}
envelope: debezium
source:
  kafka:
    brokers: [localhost:9092]
    topic_pattern: shop\.public\..+
