# gateway table create readings --key sensor,time --column sensor:STRING --column time:TIMESTAMP --column celsius:DOUBLE
name: readings
table: readings
operation: upsert # a retry can hold newer metrics too, and then has another hash
idempotency: body_hash
records_path: metrics
columns: {sensor: tags.sensor, time: timestamp, celsius: fields.celsius}
timestamps: {unit: us}
unknown_fields: ignore
