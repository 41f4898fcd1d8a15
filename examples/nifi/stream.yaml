# gateway table create events --key id --column id:INT64 --column customer:STRING --column quantity:INT8 --column 'price:DECIMAL(9,2)'
name: events
table: events
