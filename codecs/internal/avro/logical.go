package avro

import (
	"encoding/json"
	"math"
	"strconv"

	"github.com/kudugateway/kudu-gateway/codecs/internal/value"
	"github.com/kudugateway/kudu-gateway/kudu"
)

type annotation struct {
	name string
	on   Kind
}

var logicalTypes = map[annotation]value.Logical{
	{"date", Int}:                    {Kind: value.Date},
	{"time-millis", Int}:             {Kind: value.TimeOfDay, Scale: 3},
	{"time-micros", Long}:            {Kind: value.TimeOfDay, Scale: 6},
	{"timestamp-millis", Long}:       {Kind: value.Instant, Scale: 3},
	{"timestamp-micros", Long}:       {Kind: value.Instant, Scale: 6},
	{"timestamp-nanos", Long}:        {Kind: value.Instant, Scale: 9},
	{"local-timestamp-millis", Long}: {Kind: value.LocalTime, Scale: 3},
	{"local-timestamp-micros", Long}: {Kind: value.LocalTime, Scale: 6},
	{"local-timestamp-nanos", Long}:  {Kind: value.LocalTime, Scale: 9},
}

// annotate applies a logical type. As the specification says, one that is unknown or invalid is ignored.
func (t *Type) annotate(o object) {
	name := o.text("logicalType")
	t.ConnectName = o.text("connect.name")
	t.ConnectDefault = connectDefault(t.Kind, o["connect.default"])
	parameters, _ := o["connect.parameters"].(map[string]any)
	for name := range parameters {
		if t.ConnectParameters == nil {
			t.ConnectParameters = map[string]string{}
		}
		t.ConnectParameters[name] = object(parameters).text(name)
	}
	connect := value.ConnectType(t.ConnectName)
	switch logical, known := logicalTypes[annotation{name, t.Kind}]; {
	case known:
		t.Logical = logical
	case name == "decimal" && (t.Kind == Bytes || t.Kind == Fixed):
		precision, ok := o.count("precision")
		scale, hasScale := o.count("scale")
		if ok && precision > 0 && (hasScale || o["scale"] == nil) && scale <= precision {
			t.Logical = value.Logical{Kind: value.Decimal, Precision: precision, Scale: int32(scale)}
		}
	case name == "big-decimal" && t.Kind == Bytes:
		t.Logical, t.ownScale = value.Logical{Kind: value.Decimal}, true
	case name == "uuid" && t.Size == 16:
		t.Logical = value.Logical{Kind: value.UUID}
	case name == "duration" && t.Size == 12:
		t.Logical = value.Logical{Kind: value.Duration}
	case connect.Kind.IsInteger() && (t.Kind == Int || t.Kind == Long):
		t.Logical = connect
	case connect.Kind == value.Decimal && t.Kind == Bytes:
		if scale, err := strconv.ParseInt(t.ConnectParameters["scale"], 10, 32); err == nil {
			t.Logical = value.Logical{Kind: value.Decimal, Scale: int32(scale)}
		}
	}
}

func connectDefault(kind Kind, given any) []byte {
	if text, isText := given.(string); isText && (kind == Bytes || kind == Fixed) {
		data := []byte{}
		for _, r := range text { // Avro writes each byte as one character
			data = append(data, byte(r))
		}
		given = data
	}
	spelled, err := json.Marshal(given)
	number, _ := given.(float64) // as which a long past 53 bits has lost digits
	if given == nil || err != nil || kind == Long && math.Abs(number) >= 1<<53 {
		return nil
	}
	return spelled
}

// Column returns a nameless column that holds every value of the type. Its Type is 0 if that is only null.
func (t *Type) Column() kudu.Column {
	switch {
	case t.Kind == Union:
		var column kudu.Column
		nullable := false
		for _, branch := range t.Branches {
			column, nullable = value.Widen(column, branch.Column()), nullable || branch.Kind == Null
		}
		column.Nullable = nullable
		return column
	case !t.IsScalar():
		return kudu.Column{Type: kudu.String}
	case t.Kind == Int && t.Logical.Kind == value.Int:
		return kudu.Column{Type: kudu.Int32}
	default:
		return t.Logical.Column()
	}
}
