# gateway table create logs --key id --column id:STRING --column time:TIMESTAMP --column host:STRING --column message:STRING
name: logs
table: logs
idempotency: body_hash
timestamps: {truncate: true} # Vector has nanoseconds, and Kudu microseconds
