// Package verdict has the words for what became of a record: its status, the
// reason for a failure, and the counts of a batch. Every layer uses these, from
// the parsers to the HTTP replies. The JSON names and the constants' values are
// promised to users, and the values are stored too.
package verdict

// Reason is why a record failed.
type Reason struct {
	Code    string `json:"code"`
	Column  string `json:"column,omitempty"` // the column or field to blame, if one is
	Message string `json:"message"`
}

// The codes of a record's failure. They are stable.
const (
	CodeAlreadyPresent    = "already_present"
	CodeNotFound          = "not_found"
	CodeInvalidValue      = "invalid_value"
	CodeInvalidRecord     = "invalid_record"
	CodeInvalidOperation  = "invalid_operation"
	CodeImmutableColumn   = "immutable_column"
	CodeMissingColumn     = "missing_column"
	CodeUnknownField      = "unknown_field"
	CodeNoTable           = "no_table"
	CodeNoTablet          = "no_tablet"
	CodeRejected          = "rejected" // by Kudu, for a reason without a code of its own
	CodeInvalidGroup      = "invalid_group"
	CodeInvalidOrder      = "invalid_order"
	CodeAboveMaximum      = "above_maximum"
	CodeWaitTimeout       = "wait_timeout"
	CodeSkipped           = "skipped"
	CodeUnconfirmed       = "unconfirmed"
	CodeUnreadableMessage = "unreadable_message"
)

// The states of one record in a receipt's results.
const (
	StatusWritten     = "written"
	StatusFailed      = "failed"
	StatusSkipped     = "skipped"
	StatusUnconfirmed = "unconfirmed"
	StatusQueued      = "queued"
	StatusWaiting     = "waiting"
)

// Counts says where a batch's records are. Received is the sum of the next six.
type Counts struct {
	Received    int `json:"received"`
	Written     int `json:"written"`
	Failed      int `json:"failed"`
	Skipped     int `json:"skipped"`
	Unconfirmed int `json:"unconfirmed"`
	Queued      int `json:"queued"`
	Waiting     int `json:"waiting"`
	Overtook    int `json:"overtook"`
}

// Add adds other to c.
func (c *Counts) Add(other Counts) {
	c.Received += other.Received
	c.Written += other.Written
	c.Failed += other.Failed
	c.Skipped += other.Skipped
	c.Unconfirmed += other.Unconfirmed
	c.Queued += other.Queued
	c.Waiting += other.Waiting
	c.Overtook += other.Overtook
}

// Result is one record's state, listed on ?results=all.
type Result struct {
	Index    int    `json:"index"`
	Status   string `json:"status"`
	Sequence *int64 `json:"sequence,omitempty"`
	Overtook bool   `json:"overtook,omitempty"`
}
