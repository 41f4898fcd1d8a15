name: shop
table: shop_${source.table}
tables: {create: true}
envelope: debezium
idempotency: body_hash   # the sink sends no key with a retry
lenient_status: true     # the HTTP sink of 3.1 takes a 207 for a failure, and would stop at the first dead letter
