package order

import (
	"net/http"
	"testing"

	"github.com/kudugateway/kudu-gateway/kudu"
)

func TestADefinitionThatCannotWorkIsRefusedWithTheReason(t *testing.T) {
	f := shared(t).table(t, kudu.TableSpec{Columns: []kudu.Column{
		groupKey, arrivalKey, orderColumn, seqColumn, {Name: "small", Type: kudu.Int8, Nullable: true},
	}})
	for reason, settings := range map[string][]string{
		"round_robin would split a group":  {ordered(), `"routing": {"strategy": "round_robin"}`},
		`"n" is not part of the group`:     {counted, `"routing": {"key": ["n"]}`},
		"must be the same":                 {ordered(), `"sequence": {"column": "seq"}`},
		"needs enforce_order.maximum":      {ordered(), `"outbound": "batch_output"`},
		"must be longer than wait_timeout": {ordered(`"wait_timeout": "1h"`)},
		"maximum is below":                 {ordered(`"maximum": 0`)},
		"order is missing":                 {`"enforce_order": {"group": "${g}"}`},
		"holds no ${name}":                 {ordered(`"group": "g"`)},
		"without functions":                {ordered(`"group": "${g:toUpper()}"`)},
		"overtake, fail, hold":             {ordered(`"on_timeout": "retry"`)},
		`unknown key "timeout"`:            {ordered(`"timeout": "1s"`)},
		"is not a column":                  {`"sequence": {"column": "nope"}`},
		"must be an integer column":        {`"sequence": {"column": "g"}`},
		"Kudu fills it itself":             {`"sequence": {"column": "auto_incrementing_id"}`},
		"cannot take part in them":         {ordered(), `"sequence": {"column": "n", "group": "${g}"}`},
		"start does not fit":               {`"sequence": {"column": "small", "start": 128}`},
		"cannot be negative":               {`"concurrent_tasks": -1`},
		"single_batch_per_node":            {`"concurrency": "single"`},
	} {
		_, err := f.put(settings...)
		refused(t, err, http.StatusBadRequest, reason)
	}
	_, err := f.gateway.Stream(t.Context(), f.name)
	refused(t, err, http.StatusNotFound, f.name)

	keyed := f.table(t, uniqueTable)
	_, err = keyed.put(`"sequence": {"column": "n"}`, `"operation": "update"`)
	refused(t, err, http.StatusBadRequest, "only inserts and upserts")
}

func TestWhatRoutesRecordsIsFixedButTimeoutsCanChange(t *testing.T) {
	f := shared(t).stream(t, ordered())
	early := f.leave("A2")
	for reason, settings := range map[string][]string{
		"routing":          {ordered(), `"routing": {"strategy": "single_node"}`},
		"the group":        {ordered(`"group": "${h}"`)},
		"an enforce_order": {},
		"a sequence":       {ordered(), counted},
		"outbound":         {ordered(`"maximum": 9`), `"outbound": "batch_output"`},
	} {
		_, err := f.put(settings...)
		refused(t, err, http.StatusConflict, reason)
	}
	must(f.put(ordered(briefWait)))(t)
	equal(t, f.final(early).Overtook, 1)
}
