package kudutest

import (
	"bufio"
	"encoding/binary"
	"io"
	"net"
	"testing"
)

// The type numbers of Thrift's binary protocol.
const (
	thriftStop   = 0
	thriftInt64  = 10
	thriftString = 11
	thriftStruct = 12
	thriftMap    = 13
	thriftSet    = 14
	thriftList   = 15

	thriftReply = 0x80010002
)

var thriftWidths = map[byte]int{2: 1, 3: 1, 4: 8, 6: 2, 8: 4, 10: 8}

// Metastore starts a mock Hive Metastore, and returns the master's flag for it. The mock takes every new table and
// reports no events, so a real master enforces its own rules for names, but cannot drop or rename a table.
func Metastore(t testing.TB) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go serveMetastore(conn) // until the master exits
		}
	}()
	return "--hive_metastore_uris=thrift://" + listener.Addr().String()
}

func serveMetastore(conn net.Conn) {
	defer func() { _ = conn.Close() }()
	in := &thriftReader{Reader: bufio.NewReader(conn)}
	for {
		_, method, sequence := in.number(), in.text(), in.number()
		if in.skip(thriftStruct); in.err != nil {
			return
		}
		reply := appendText(binary.BigEndian.AppendUint32(nil, thriftReply), method)
		reply = append(binary.BigEndian.AppendUint32(reply, sequence), metastoreResult(method)...)
		if _, err := conn.Write(append(reply, thriftStop)); err != nil {
			return
		}
	}
}

// metastoreResult returns field 0 of a method's reply, or nothing for a method without a result.
func metastoreResult(method string) []byte {
	switch method {
	case "get_config_value": // Kudu wants these listeners, and of other settings only that they are not "true" or "false"
		return appendText([]byte{thriftString, 0, 0},
			"org.apache.hive.hcatalog.listener.DbNotificationListener,org.apache.kudu.hive.metastore.KuduMetastorePlugin")
	case "get_metastore_db_uuid":
		return appendText([]byte{thriftString, 0, 0}, "mock")
	case "get_current_notificationEventId": // 0
		return []byte{thriftStruct, 0, 0, thriftInt64, 0, 1, 0, 0, 0, 0, 0, 0, 0, 0, thriftStop}
	case "get_next_notification": // an empty list of events
		return []byte{thriftStruct, 0, 0, thriftList, 0, 1, thriftStruct, 0, 0, 0, 0, thriftStop}
	default:
		return nil
	}
}

func appendText(dst []byte, text string) []byte {
	return append(binary.BigEndian.AppendUint32(dst, uint32(len(text))), text...)
}

// thriftReader reads zeros after an error.
type thriftReader struct {
	*bufio.Reader
	err error
}

func (r *thriftReader) take(size int) []byte {
	data := make([]byte, size)
	if r.err == nil {
		_, r.err = io.ReadFull(r, data)
	}
	return data
}

func (r *thriftReader) kind() byte     { return r.take(1)[0] }
func (r *thriftReader) number() uint32 { return binary.BigEndian.Uint32(r.take(4)) }
func (r *thriftReader) text() string   { return string(r.take(int(r.number()))) }

func (r *thriftReader) skip(kind byte) {
	switch kind {
	case thriftString:
		r.text()
	case thriftStruct:
		for field := r.kind(); field != thriftStop; field = r.kind() {
			r.take(2) // the field's number
			r.skip(field)
		}
	case thriftMap:
		key, value := r.kind(), r.kind()
		for range r.number() {
			r.skip(key)
			r.skip(value)
		}
	case thriftSet, thriftList:
		element := r.kind()
		for range r.number() {
			r.skip(element)
		}
	default:
		r.take(thriftWidths[kind])
	}
}
