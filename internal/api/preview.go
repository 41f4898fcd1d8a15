package api

import (
	"encoding/json"

	"github.com/kudugateway/kudu-gateway/internal/verdict"
)

// Preview answers POST /v1/streams/{s}/preview with what the first records of a sample file would become.
type Preview struct {
	Records []PreviewedRecord `json:"records"`
	More    bool              `json:"more"` // the file goes on
}

// PreviewedRecord has a row or an error, or neither if the stream would skip it.
type PreviewedRecord struct {
	Index     int             `json:"index"`
	Table     string          `json:"table,omitempty"` // of a many-table stream
	Operation string          `json:"operation,omitempty"`
	Row       json.RawMessage `json:"row,omitempty"`
	Error     *verdict.Reason `json:"error,omitempty"`
}
