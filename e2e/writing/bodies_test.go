package writing_test

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"

	"github.com/kudugateway/kudu-gateway/internal/local/gatewaytest"
	"github.com/kudugateway/kudu-gateway/internal/verdict"
)

func compressed(t *testing.T, text string, open func(io.Writer) (io.WriteCloser, error)) string {
	var buffer bytes.Buffer
	writer, err := open(&buffer)
	must(t, err)
	_, err = io.WriteString(writer, text)
	must(t, err)
	must(t, writer.Close())
	return buffer.String()
}

func gzipped(t *testing.T, text string) string {
	return compressed(t, text, func(w io.Writer) (io.WriteCloser, error) { return gzip.NewWriterLevel(w, gzip.BestSpeed) })
}

func zstandard(t *testing.T, text string) string {
	return compressed(t, text, func(w io.Writer) (io.WriteCloser, error) { return zstd.NewWriter(w) })
}

// upload is a request that the test writes by hand.
type upload struct {
	t *testing.T
	*net.TCPConn
}

// begin sends a request's line and headers, then body.
func (s site) begin(line, header, body string) upload {
	s.t.Helper()
	host := strings.TrimPrefix(s.node.URL, "http://")
	conn, err := net.Dial("tcp", host)
	must(s.t, err)
	s.t.Cleanup(func() { _ = conn.Close() })
	must(s.t, conn.SetDeadline(time.Now().Add(gatewaytest.Patience)))
	_, err = fmt.Fprintf(conn, "%s HTTP/1.1\r\nHost: %s\r\n%s\r\n\r\n%s", line, host, header, body)
	must(s.t, err)
	return upload{s.t, conn.(*net.TCPConn)}
}

func (s target) beginWrite(header, body string) upload {
	s.t.Helper()
	return s.begin("POST "+s.path+"/records?"+untilFinal, header, body)
}

func (u upload) answer() answer {
	u.t.Helper()
	response, err := http.ReadResponse(bufio.NewReader(u), nil)
	must(u.t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	must(u.t, err)
	return answer{u.t, gatewaytest.Reply{Status: response.StatusCode, Header: response.Header, Body: body}}
}

func (u upload) cutOff() answer {
	u.t.Helper()
	must(u.t, u.CloseWrite())
	return u.answer()
}

const chunkedHeader = "Transfer-Encoding: chunked"

func chunk(text string) string { return fmt.Sprintf("%x\r\n%s\r\n", len(text), text) }

func TestTextArrivesInEveryForm(t *testing.T) {
	s := shared(t).stream("")
	s.write(people(0, 1), "Content-Type", "application/json").written(1)
	s.write("["+people(1, 2)+","+people(2, 3)+"]", "Content-Type", "Application/JSON; charset=utf-8").written(2)
	s.write(people(3, 5), "Content-Type", "application/x-ndjson").written(2)
	s.write("\ufeff\r\n"+people(5, 6), "Content-Type", "application/x-www-form-urlencoded").written(1)
	s.write("id,name,age\n6,p6,\n", "Content-Type", csvType).written(1)
	s.write("\ufeffPeople\r\n\r\nID; Name\r\n7; p7\r\n", "Content-Type", csvType).written(1)
	s.write("id\tname\n8\tp8\n", "Content-Type", "text/tab-separated-values").written(1)
	s.write(gzipped(t, people(9, 10))+gzipped(t, people(10, 2000)), "Content-Encoding", "gzip").written(1991)
	s.write(zstandard(t, people(2000, 4000)), "Content-Encoding", "zstd").written(2000)
	s.write(gzipped(t, personFile(t, "null", 4000, 4002)), "Content-Encoding", "GZIP").written(2)
	s.beginWrite(chunkedHeader, chunk(people(4002, 5000))+chunk(people(5000, 5001))+chunk("")).answer().written(999)
	s.write("[]").written(0)
	s.write("id,name\n", "Content-Type", csvType).written(0)
	s.holds(peopleRows(0, 5001)...)
}

func TestCSVFollowsTheStreamsSettings(t *testing.T) {
	s := shared(t).stream(`"csv": {"delimiter": ";", "null": "\\N", "columns": ["id", "name", "age"], "encoding": "euc-kr"}`)
	s.write("1;\xbc\xad\xbf\xef;\\N\n2;;3\n3;too few\n", "Content-Type", csvType).failed(2, "2 invalid_record")
	s.write("4;\xe9;4\n", "Content-Type", csvType+"; charset=windows-1252").written(1)
	s.holds(person(1, "서울", "NULL"), person(2, "", "3"), person(4, "é", "4"))
}

func TestABrokenBodyWritesNothing(t *testing.T) {
	s := shared(t).stream("")
	text, file := people(0, 2000), personFile(t, "snappy", 0, 50)
	zipped, squeezed := gzipped(t, text), zstandard(t, text)
	flip := func(body string, fromEnd int) string {
		changed := []byte(body)
		changed[len(changed)-fromEnd] ^= 1
		return string(changed)
	}
	for _, broken := range []struct{ body, header, value, cause string }{
		{text + `{"id": 1, "na`, "Content-Type", "application/json", "line 2001"},
		{"[" + people(0, 1), "Content-Type", "application/json", "cut off"},
		{"id,name\n1,a\n2,\"b", "Content-Type", csvType, "quote"},
		{file[:len(file)-20], "Content-Type", avroType, "cut off"},
		{flip(file, 1), "Content-Type", avroType, "sync"},
		{flip(file, 17), "Content-Type", avroType, "checksum"},
		{zipped, "Content-Type", "application/json", "Content-Encoding"},
		{zipped[:len(zipped)-4], "Content-Encoding", "gzip", "cut off"},
		{flip(zipped, 6), "Content-Encoding", "gzip", "checksum"},
		{text, "Content-Encoding", "gzip", "not gzip"},
		{squeezed[:len(squeezed)-2], "Content-Encoding", "zstd", "cut off"},
		{flip(squeezed, 1), "Content-Encoding", "zstd", "corrupt"},
		{"\x28\xb5\x2f\xfd\x00\x88\x01\x00\x00", "Content-Encoding", "zstd", "window is larger"},
	} {
		s.write(broken.body, broken.header, broken.value).refused(http.StatusBadRequest, broken.cause)
	}
	// Each of these ends after a whole record, so only HTTP's framing shows the cut.
	s.beginWrite(fmt.Sprint("Content-Length: ", len(text)+1), text).cutOff().refused(http.StatusBadRequest, "cut off")
	s.beginWrite("Content-Length: 500", people(0, 2)).cutOff().refused(http.StatusBadRequest, "cut off")
	s.beginWrite(chunkedHeader, chunk(text)).cutOff().refused(http.StatusBadRequest, "cut off")

	s.write(text, "Content-Encoding", "br").refused(http.StatusUnsupportedMediaType, "gzip, zstd")
	s.write(text, "Content-Type", "application/xml").refused(http.StatusUnsupportedMediaType, "application/avro")
	s.write("id,name\n1,a\n").refused(http.StatusUnsupportedMediaType, "text/csv")
	if totals := s.status().Totals; totals != (verdict.Counts{}) {
		t.Errorf("the stream counts %+v", totals)
	}
	s.holds()
}

func TestABadOptionRefusesTheRequest(t *testing.T) {
	s := shared(t).stream("")
	for query, cause := range map[string]string{
		"dryrun=true":                       `unknown query parameter "dryrun"`,
		"dry_run":                           "true or false",
		"dry_run=false&dry_run=true":        "given twice",
		"wait=30":                           "a duration such as 30s",
		"wait=-1s":                          "a duration such as 30s",
		"results=some":                      "one of all",
		"operation=merge":                   "upsert",
		"operation=insert&operation=delete": "given twice",
		"attr.a=1&attr.A=2":                 "given twice",
	} {
		s.post(query, people(0, 1)).refused(http.StatusBadRequest, cause)
	}
	s.call(http.MethodGet, s.path+"/records", "").refused(http.StatusMethodNotAllowed, "method")
	s.holds()
}
