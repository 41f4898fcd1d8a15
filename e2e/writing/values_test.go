package writing_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/kudugateway/kudu-gateway/internal/local/gatewaytest"
	"github.com/kudugateway/kudu-gateway/internal/local/kudutest"
	"github.com/kudugateway/kudu-gateway/kudu"
)

var everyType = []kudu.Column{
	{Name: "bool", Type: kudu.Bool}, {Name: "int8", Type: kudu.Int8}, {Name: "int16", Type: kudu.Int16},
	{Name: "int32", Type: kudu.Int32}, {Name: "int64", Type: kudu.Int64}, {Name: "float", Type: kudu.Float}, {Name: "double", Type: kudu.Double},
	{Name: "money", Type: kudu.Decimal, Precision: 9, Scale: 2}, {Name: "long", Type: kudu.Decimal, Precision: 18, Scale: 4},
	{Name: "wide", Type: kudu.Decimal, Precision: 38, Scale: 10}, {Name: "string", Type: kudu.String},
	{Name: "varchar", Type: kudu.Varchar, Length: 3}, {Name: "binary", Type: kudu.Binary},
	{Name: "time", Type: kudu.Timestamp}, {Name: "date", Type: kudu.Date},
}

// edges are values in JSON, and what Kudu's tool prints for them. It prints a decimal without its point.
var edges = []struct{ column, value, stored string }{
	{"bool", `true`, "true"},
	{"int8", `-128`, "-128"},
	{"int8", `300`, refused},
	{"int16", `32767`, "32767"},
	{"int32", `1.5`, refused},
	{"int32", `-2147483648`, "-2147483648"},
	{"int64", `9007199254740993`, "9007199254740993"},
	{"int64", `9223372036854775808`, refused},
	{"float", `-0.25`, "-0.25"},
	{"double", `1.5e300`, "1.5e+300"},
	{"double", `9007199254740993`, refused},
	{"money", `-9999999.99`, "-999999999_D32"},
	{"money", `1.505`, refused},
	{"money", `10000000`, refused},
	{"long", `1.5`, "15000_D64"},
	{"wide", `-1234567890123456789012345678.0123456789`, "-12345678901234567890123456780123456789_D128"},
	{"string", `" 서울 "`, `" 서울 "`},
	{"varchar", `"서울시"`, `"서울시"`},
	{"varchar", `"abcd"`, refused},
	{"binary", `"YWJj"`, `"abc"`},
	{"time", `"2024-01-31T09:30:00.123456+09:00"`, "2024-01-31T00:30:00.123456Z"},
	{"time", `"2024-03-10 02:30:00"`, "2024-03-10T02:30:00.000000Z"}, // which the host's clocks skipped
	{"time", `"1969-12-31T23:59:59.999999Z"`, "1969-12-31T23:59:59.999999Z"},
	{"time", `"9999-12-31T23:59:59.999999Z"`, "9999-12-31T23:59:59.999999Z"},
	{"time", `"2024-01-31T09:30:00.1234567Z"`, refused},
	{"time", `1700000000`, refused},
	{"date", `"1901-12-13"`, "1901-12-13"},
	{"date", `"9999-12-31"`, "9999-12-31"},
	{"date", `"01/02/2024"`, refused},
}

const refused = ""

func TestValuesAreStoredExactlyOrRefusedInAnyTimeZone(t *testing.T) {
	t.Parallel()
	node := startSite(t, gatewaytest.Options{Env: []string{"TZ=America/Los_Angeles"}})
	columns, header := []kudu.Column{idColumn}, []string{"id"}
	for _, column := range everyType {
		column.Nullable = true
		columns, header = append(columns, column), append(header, column.Name)
	}
	var errors []string
	lines, table := "", strings.Join(header, ",")+"\n"
	for id, edge := range edges {
		cells := make([]string, len(header))
		cells[0], cells[slices.Index(header, edge.column)] = fmt.Sprint(id), edge.value
		lines += fmt.Sprintf(`{"id": %d, %q: %s}`+"\n", id, edge.column, edge.value)
		table += strings.Join(cells, ",") + "\n"
		if edge.stored == refused {
			errors = append(errors, fmt.Sprintf("%d invalid_value %s", id, edge.column))
		}
	}

	fromJSON, fromCSV := node.stream("", columns...), node.stream("", columns...)
	fromJSON.write(lines).failed(len(edges)-len(errors), errors...)
	fromCSV.write(table, "Content-Type", csvType).failed(len(edges)-len(errors), errors...)
	rows := kudutest.Scan(t, node.kudu, fromJSON.name)
	fromCSV.holds(rows...)
	for id, edge := range edges {
		stored := slices.ContainsFunc(rows, func(row string) bool {
			return strings.HasPrefix(row, fmt.Sprintf("(int64 id=%d,", id)) &&
				strings.Contains(strings.TrimSuffix(row, ")")+",", " "+edge.column+"="+edge.stored+",")
		})
		if edge.stored != refused && !stored {
			t.Errorf("row %d does not have %s=%s in:\n%s", id, edge.column, edge.stored, strings.Join(rows, "\n"))
		}
	}
}
