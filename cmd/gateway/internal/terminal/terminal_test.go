package terminal

import (
	"encoding/json"
	"testing"
)

const hostile = "a\x1b[2J\r\n\u009b\u202e\x7f 서울"

func TestSafeSpellsOutWhatWouldActOnATerminal(t *testing.T) {
	if got, want := Safe(hostile+"\xff"), `a\x1b[2J\r\n\u009b\u202e\x7f 서울\xff`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestJSONIsSafeAndKeepsItsValue(t *testing.T) {
	text, err := JSON(hostile)
	var back string
	if err != nil || Lines(text) != text || json.Unmarshal([]byte(text), &back) != nil || back != hostile {
		t.Errorf("got %q, which reads back as %q (%v)", text, back, err)
	}
}

func TestTableLinesUpWideTextAndKeepsEveryDigit(t *testing.T) {
	names := []string{"city", "n"}
	rows := Cells(names, []json.RawMessage{[]byte(`{"city": "서울\t", "n": 9007199254740993}`), []byte(`{"city": null, "n": 1.50}`)})
	want := "city    n\n서울\\t  9007199254740993\nNULL    1.50\n"
	if got := Table(append([][]string{names}, rows...)); got != want {
		t.Errorf("got:\n%swant:\n%s", got, want)
	}
}
