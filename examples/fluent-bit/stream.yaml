# gateway table create lines --key host,file,time,offset --column host:STRING --column file:STRING --column time:TIMESTAMP --column offset:INT64 --column log:STRING
name: lines
table: lines
idempotency: body_hash
lenient_status: true # Fluent Bit takes 207 for a failure, and would resend the batch without end
