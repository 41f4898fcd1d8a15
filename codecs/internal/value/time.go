package value

import (
	"bytes"
	"errors"
	"fmt"
	"math/bits"
	"time"
)

// Timestamps are kept to the years 1 to 9999, as Kudu keeps dates. A wrong unit usually lands outside.
const (
	MinMicros = -62135596800_000000
	MaxMicros = 253402300799_999999
)

var (
	errNotATime = errors.New("is not a date such as 2024-01-31 or a time such as 2024-01-31T09:30:00Z; " +
		"write the year first, as other orders are ambiguous")
	errTooFine = errors.New("is finer than the microseconds that Kudu keeps; set timestamps.truncate to drop the rest")
	errYears   = errors.New("is outside the years 1 to 9999")
)

// clock is a date and time as text gave it.
type clock struct {
	seconds   int64 // since 1970 on the wall clock
	micros    int64
	offset    int64 // seconds east of UTC
	hasTime   bool
	hasOffset bool
	finer     bool // there were digits other than 0 below a microsecond
}

// timeText is a cursor over a date and time. The first mismatch sticks.
type timeText struct {
	rest []byte
	bad  bool
}

func (t *timeText) accept(c byte) bool {
	if len(t.rest) > 0 && t.rest[0] == c {
		t.rest = t.rest[1:]
		return true
	}
	return false
}

func (t *timeText) expect(c byte) { t.bad = !t.accept(c) || t.bad }

func (t *timeText) atDigit() bool { return len(t.rest) > 0 && t.rest[0]-'0' <= 9 }

func (t *timeText) number(fewest, most, largest int) int {
	n, count := 0, 0
	for ; count < most && t.atDigit(); count++ {
		n, t.rest = n*10+int(t.rest[0]-'0'), t.rest[1:]
	}
	t.bad = t.bad || count < fewest || n > largest
	return n
}

// parseClock reads RFC 3339 and the looser forms of SQL and spreadsheets that put the year first.
func parseClock(text []byte) (c clock, ok bool) {
	if len(text) < len("2006-1-2") || text[4] != '-' && text[4] != '/' && text[4] != '.' {
		return c, false
	}
	t := timeText{rest: text}
	year := t.number(4, 4, 9999)
	t.expect(text[4])
	month := t.number(1, 2, 12)
	t.expect(text[4])
	day := t.number(1, 2, 31)
	midnight := time.Date(year, time.Month(month), day, 0, 0, 0, 0, time.UTC)
	if month == 0 || day == 0 || day > 28 && midnight.Day() != day {
		return c, false
	}
	c.seconds = midnight.Unix()
	if t.accept('T') || t.accept(' ') || t.accept('t') {
		t.timeOfDay(&c)
		t.offset(&c)
	}
	return c, !t.bad && len(t.rest) == 0
}

func (t *timeText) timeOfDay(c *clock) {
	c.hasTime = true
	c.seconds += 3600 * int64(t.number(1, 2, 23))
	t.expect(':')
	c.seconds += 60 * int64(t.number(2, 2, 59))
	if !t.accept(':') {
		return
	}
	c.seconds += int64(t.number(2, 2, 59))
	if !t.accept('.') && !t.accept(',') {
		return
	}
	before := len(t.rest)
	c.micros = int64(t.number(1, 6, 999999))
	c.micros *= powersOfTen[6-(before-len(t.rest))]
	for t.atDigit() {
		c.finer = t.number(1, 1, 9) != 0 || c.finer
	}
}

func (t *timeText) offset(c *clock) {
	t.accept(' ')
	if len(t.rest) == 0 {
		return
	}
	c.hasOffset = true
	if isOneOf(t.rest, "z", "utc", "gmt") {
		t.rest = nil
		return
	}
	west := t.accept('-')
	if !west {
		t.expect('+')
	}
	c.offset = 3600 * int64(t.number(2, 2, 23))
	if t.accept(':') || t.atDigit() {
		c.offset += 60 * int64(t.number(2, 2, 59))
	}
	if west {
		c.offset = -c.offset
	}
	// Java's ZonedDateTime adds the zone's name, which the offset makes redundant.
	if t.accept('[') && bytes.HasSuffix(t.rest, []byte("]")) {
		t.rest = nil
	}
}

// instant returns microseconds since 1970 UTC.
func (r *Rules) instant(c clock) (micros int64, err error) {
	if c.finer && !r.Truncate {
		return 0, errTooFine
	}
	if !c.hasOffset && r.Zone != nil {
		if c.offset, err = offsetAt(c.seconds, r.Zone); err != nil {
			return 0, err
		}
	}
	return (c.seconds-c.offset)*1e6 + c.micros, nil
}

// offsetAt finds the one offset under which the zone's clocks show the given time.
func offsetAt(wall int64, zone *time.Location) (int64, error) {
	at := func(seconds int64) int64 {
		_, offset := time.Unix(seconds, 0).In(zone).Zone()
		return int64(offset)
	}
	before, after := at(wall-86400), at(wall+86400)
	if before == after {
		return before, nil
	}
	switch fitsBefore, fitsAfter := at(wall-before) == before, at(wall-after) == after; {
	case fitsBefore && fitsAfter:
		return 0, fmt.Errorf("happens twice in %s, as the clocks go back; give it an offset", zone)
	case fitsBefore:
		return before, nil
	case fitsAfter:
		return after, nil
	default:
		return 0, fmt.Errorf("does not exist in %s, as the clocks go forward; give it an offset", zone)
	}
}

// toMicros converts a count of 10^-digits seconds.
func (r *Rules) toMicros(ticks int64, digits int32) (int64, error) {
	if digits <= 6 {
		factor := powersOfTen[6-digits]
		if high, low := mul(ticks, factor); high == low>>63 {
			return low, nil
		}
		return 0, errYears
	}
	micros, rest := ticks/1000, ticks%1000
	if rest != 0 && !r.Truncate {
		return 0, errTooFine
	}
	return micros + rest>>63, nil
}

// mul multiplies by a positive factor, into 128 bits.
func mul(n, factor int64) (high, low int64) {
	hi, lo := bits.Mul64(uint64(n), uint64(factor))
	return int64(hi) - (n>>63)&factor, int64(lo)
}
