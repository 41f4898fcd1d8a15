package kudu

import (
	"encoding/json"
	"errors"
	"fmt"
)

const schemaVersion = 1

// storedColumn fixes the marshalled form of a Column.
type storedColumn struct {
	ID            int32  `json:"id"`
	Name          string `json:"name"`
	Type          Type   `json:"type"`
	Key           bool   `json:"key,omitzero"`
	Nullable      bool   `json:"nullable,omitzero"`
	Immutable     bool   `json:"immutable,omitzero"`
	AutoIncrement bool   `json:"auto_increment,omitzero"`
	Precision     int    `json:"precision,omitzero"`
	Scale         int    `json:"scale,omitzero"`
	Length        int    `json:"length,omitzero"`
	Default       []byte `json:"default,omitzero"`
	Comment       string `json:"comment,omitzero"`
}

// MarshalBinary returns a versioned form for storage. Equal schemas give equal bytes.
func (s *Schema) MarshalBinary() ([]byte, error) {
	stored := make([]storedColumn, len(s.columns))
	for i, c := range s.columns {
		stored[i] = storedColumn(c)
	}
	body, err := json.Marshal(stored)
	return append([]byte{schemaVersion}, body...), err
}

// UnmarshalSchema is the reverse of Schema.MarshalBinary.
func UnmarshalSchema(data []byte) (*Schema, error) {
	if len(data) == 0 {
		return nil, errors.New("kudu: the stored schema is empty")
	}
	if data[0] != schemaVersion {
		return nil, fmt.Errorf("kudu: the stored schema has version %d, but this build reads version %d", data[0], schemaVersion)
	}
	var stored []storedColumn
	if err := json.Unmarshal(data[1:], &stored); err != nil {
		return nil, fmt.Errorf("kudu: the stored schema is corrupt: %w", err)
	}
	columns := make([]Column, len(stored))
	for i, c := range stored {
		columns[i] = Column(c)
	}
	return NewSchema(columns)
}
