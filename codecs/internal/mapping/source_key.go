package mapping

import (
	"cmp"
	"slices"

	"github.com/kudugateway/kudu-gateway/codecs/internal/value"
	"github.com/kudugateway/kudu-gateway/internal/verdict"
	"github.com/kudugateway/kudu-gateway/kudu"
)

// KeyFit says how Kudu's key relates to that of a change event's table. Unless it logs whole rows, a source gives the
// old values of its own key alone.
type KeyFit uint8

// The fits.
const (
	UnknownKey KeyFit = iota
	WithinKey         // the source's key decides all of Kudu's
	WiderKey
)

// keySlots lists the slots of the record that Kudu's key is made from.
func (l *Layout) keySlots(buffer []int) []int {
	for col := range l.table.KeyCount() {
		if !l.computed[col] {
			buffer = append(buffer, col)
			continue
		}
		at := slices.IndexFunc(l.shape.columns, func(f formula) bool { return f.col == col })
		for _, o := range l.shape.columns[at].operands {
			if o.slot != none && !slices.Contains(l.eventSlots, o.slot) && !slices.Contains(buffer, o.slot) {
				buffer = append(buffer, o.slot)
			}
		}
	}
	return buffer
}

// KeyFields names the fields of the record that Kudu's key is made from.
func (l *Layout) KeyFields() (names []string) {
	for _, slot := range l.keySlots(nil) {
		if slot >= len(l.columns) {
			names = append(names, l.names[slot])
		} else if !l.columns[slot].AutoIncrement {
			names = append(names, cmp.Or(l.paths[slot], l.columns[slot].Name))
		}
	}
	return names
}

// FitOf takes the fields of the source's key.
func (l *Layout) FitOf(fields []string) KeyFit {
	var buffer [8]int
	for _, slot := range l.keySlots(buffer[:0]) {
		if !l.isFilledBy(slot, fields) {
			return WiderKey
		}
	}
	return WithinKey
}

func (l *Layout) isFilledBy(slot int, fields []string) bool {
	return slices.ContainsFunc(fields, func(field string) bool {
		node := l.Root.Child([]byte(field))
		return node != nil && slices.ContainsFunc(node.targets, func(t target) bool { return t.slot == slot })
	})
}

// MayMove reports whether an update that keeps the source's key may change Kudu's. A key of one field is taken for the source's.
func (l *Layout) MayMove(fit KeyFit) bool {
	var buffer [8]int
	return fit == WiderKey || fit == UnknownKey && len(l.keySlots(buffer[:0])) > 1
}

// MarkGone is called before Build for the row before a delete or an update. It sets IsGone if that may lack part of Kudu's key.
func (f *Frame) MarkGone(fit KeyFit, sourceKey []string) {
	l := f.layout
	f.IsGone = l.MayMove(fit)
	for slot := 0; slot < len(f.Slots) && f.IsGone; slot++ {
		// Any other value shows that the source logged the whole row.
		f.IsGone = l.describesDelete(slot) || isZero(&f.Slots[slot]) || l.isFilledBy(slot, sourceKey)
	}
}

// judgeDelete chooses the operation for such a row. Where Kudu's key is wider than the source's, a row that
// the source logged only by its own key has null or zero in the other columns, and so names no row of Kudu's.
func (f *Frame) judgeDelete() {
	for col := range f.layout.table.KeyCount() {
		v, t := &f.Slots[col], f.layout.columns[col].Type
		switch {
		case col == f.layout.sequence || !isZero(v):
		case v.Kind <= value.Null || t == kudu.Date || t == kudu.Timestamp:
			f.refuseColumn(verdict.CodeMissingColumn, col, "the delete has no value for this column of the key, since the source logged only its own key; "+
				"give the source table REPLICA IDENTITY FULL, and delete this row by hand")
		default:
			f.Op = kudu.Delete // 0 may be the real value. If it is not, Kudu finds no row, and says so
		}
	}
}
