name: shop
table: shop_${source.table}
tables: {create: true}
envelope: debezium
flush: {mode: AUTO_FLUSH_BACKGROUND, interval: 1s}   # the sink sends one request at a time, which should not wait for every table
idempotency: body_hash   # the sink sends no key with a retry
lenient_status: true     # the HTTP sink of 3.1 takes a 207 for a failure, and would stop at the first dead letter
