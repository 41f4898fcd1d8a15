package transport

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
)

const (
	magic         = "KGWC\r\n\r\n" // the blank line makes an HTTP server, dialed by mistake, answer at once
	maxHelloBytes = 64 << 10
)

// Contact says who a node is and where to find it.
type Contact struct {
	Identity string `json:"identity"` // made with the data directory
	Name     string `json:"name"`     // the node id that people use
	Address  string `json:"address"`
	URL      string `json:"url,omitempty"`
	Started  int64  `json:"started"` // rises with every start, so the newest address wins
}

// Hello is what each side says first.
type Hello struct {
	Contact
	// Version is the format version that the node's cluster uses. It travels in front of the JSON, where every
	// build looks for it. Knows is the highest that the node knows. For both, 0 means 1.
	Version int `json:"-"`
	Knows   int `json:"knows,omitempty"`

	Cluster    string   `json:"cluster,omitempty"` // empty until the node has founded or joined one
	Peers      []string `json:"peers,omitempty"`   // as the node was started
	Founders   []string `json:"founders,omitempty"`
	Partitions int      `json:"partitions,omitempty"`

	// Target is the identity that the caller wants. An empty Raft node votes for anyone, so
	// a wiped node must never be taken for the one it was. Without it the caller is a guest.
	Target     string `json:"target,omitempty"`
	TargetName string `json:"target_name,omitempty"`
	Stream     bool   `json:"stream,omitempty"` // one call, followed by raw bytes
}

// reaches reports whether the caller that said h has found the fellow member it wants.
func (h Hello) reaches(callee Hello) bool {
	return h.Cluster != "" && h.Cluster == callee.Cluster && h.Target == callee.Identity
}

func writeHello(w io.Writer, hello Hello) error {
	body, err := json.Marshal(hello)
	if err != nil {
		return err
	}
	message := binary.BigEndian.AppendUint16([]byte(magic), uint16(max(1, hello.Version)))
	message = binary.BigEndian.AppendUint32(message, uint32(len(body)))
	_, err = w.Write(append(message, body...))
	return err
}

// readHello fails unless each side knows the version that the other's cluster uses.
func readHello(r io.Reader, self Hello) (Hello, error) {
	var head [len(magic) + 6]byte
	if _, err := io.ReadFull(r, head[:]); err != nil {
		return Hello{}, err
	}
	if string(head[:len(magic)]) != magic {
		return Hello{}, fmt.Errorf("%w: it is not a gateway's cluster port, or only one side uses cluster TLS", ErrIncompatible)
	}
	version := int(binary.BigEndian.Uint16(head[len(magic):]))
	if knows := max(1, self.Knows); version > knows {
		return Hello{}, fmt.Errorf("%w: its cluster uses format version %d, and this node knows only version %d", ErrIncompatible, version, knows)
	}
	size := binary.BigEndian.Uint32(head[len(magic)+2:])
	if size > maxHelloBytes {
		return Hello{}, fmt.Errorf("%w: its handshake has %d bytes", ErrIncompatible, size)
	}
	body := make([]byte, size)
	if _, err := io.ReadFull(r, body); err != nil {
		return Hello{}, err
	}
	hello := Hello{Version: version}
	if err := json.Unmarshal(body, &hello); err != nil {
		return Hello{}, fmt.Errorf("%w: %w", ErrIncompatible, err)
	}
	return hello, CheckKnows(hello.Knows, self.Version)
}

// CheckKnows refuses a node that could not read what a cluster of that version writes.
func CheckKnows(knows, version int) error {
	if knows = max(1, knows); knows < version {
		return fmt.Errorf("%w: it knows only format version %d, and the cluster uses version %d", ErrIncompatible, knows, version)
	}
	return nil
}
