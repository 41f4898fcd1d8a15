package demo

import (
	"bytes"
	"math/big"
	"time"

	"github.com/linkedin/goavro/v2"

	"github.com/kudugateway/kudu-gateway/internal/api"
	"github.com/kudugateway/kudu-gateway/internal/verdict"
)

var ordersTable = api.Table{Name: "orders", Replicas: 1, Columns: []api.Column{
	{Name: "id", Type: "INT64", Key: true},
	{Name: "customer", Type: "STRING"},
	{Name: "quantity", Type: "INT8"},
	{Name: "price", Type: "DECIMAL", Precision: 9, Scale: 2},
	{Name: "placed", Type: "UNIXTIME_MICROS", Nullable: true},
}}

const ordersStream = `{"table": "orders"}`

const orderSchema = `{"type": "record", "name": "Order", "fields": [
	{"name": "id", "type": "long"},
	{"name": "customer", "type": "string"},
	{"name": "quantity", "type": "int"},
	{"name": "price", "type": {"type": "bytes", "logicalType": "decimal", "precision": 9, "scale": 2}},
	{"name": "placed", "type": {"type": "long", "logicalType": "timestamp-millis"}}
]}`

type order struct {
	id       int64
	customer string
	quantity int32
	cents    int64
	failure  string // the code that the tour expects, if any
}

var orders = []order{
	{id: 1, customer: "bakery", quantity: 2, cents: 1990},
	{id: 2, customer: "florist", quantity: 1, cents: 4500},
	{id: 3, customer: "school", quantity: 300, cents: 125, failure: verdict.CodeInvalidValue},
	{id: 2, customer: "garage", quantity: 4, cents: 800, failure: verdict.CodeAlreadyPresent},
	{id: 4, customer: "library", quantity: 12, cents: 349},
}

// ordersAsAvro returns an Avro container file.
func ordersAsAvro(placed time.Time) ([]byte, error) {
	var file bytes.Buffer
	writer, err := goavro.NewOCFWriter(goavro.OCFConfig{W: &file, Schema: orderSchema, CompressionName: goavro.CompressionSnappyLabel})
	if err != nil {
		return nil, err
	}
	var records []map[string]any
	for _, o := range orders {
		records = append(records, map[string]any{
			"id": o.id, "customer": o.customer, "quantity": o.quantity, "price": big.NewRat(o.cents, 100), "placed": placed,
		})
	}
	err = writer.Append(records)
	return file.Bytes(), err
}

var parcelsTable = api.Table{Name: "parcels", Replicas: 1, Columns: []api.Column{
	{Name: "parcel", Type: "STRING", Key: true},
	{Name: "step", Type: "INT64"},
	{Name: "status", Type: "STRING"},
}}

// The stream runs on the primary, so that the tour's transfer moves the record that waits.
const parcelsStream = `{"table": "parcels", "operation": "upsert", "routing": {"strategy": "single_node"},
	"enforce_order": {"group": "${parcel}", "order": "step", "initial": 1}}`

const (
	shippedEvent   = `{"parcel": "P-7", "step": 1, "status": "shipped"}`
	deliveredEvent = `{"parcel": "P-7", "step": 2, "status": "delivered"}`
)
