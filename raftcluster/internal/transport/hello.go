package transport

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
)

const (
	magic           = "KGWC\r\n\r\n" // the blank line makes an HTTP server, dialed by mistake, answer at once
	protocolVersion = 1
	maxHelloBytes   = 64 << 10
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
	message := binary.BigEndian.AppendUint16([]byte(magic), protocolVersion)
	message = binary.BigEndian.AppendUint32(message, uint32(len(body)))
	_, err = w.Write(append(message, body...))
	return err
}

func readHello(r io.Reader) (Hello, error) {
	var head [len(magic) + 6]byte
	if _, err := io.ReadFull(r, head[:]); err != nil {
		return Hello{}, err
	}
	if string(head[:len(magic)]) != magic {
		return Hello{}, fmt.Errorf("%w: it is not a gateway's cluster port, or only one side uses cluster TLS", ErrIncompatible)
	}
	if version := binary.BigEndian.Uint16(head[len(magic):]); version != protocolVersion {
		return Hello{}, fmt.Errorf("%w: it speaks cluster protocol version %d, and this node version %d", ErrIncompatible, version, protocolVersion)
	}
	size := binary.BigEndian.Uint32(head[len(magic)+2:])
	if size > maxHelloBytes {
		return Hello{}, fmt.Errorf("%w: its handshake has %d bytes", ErrIncompatible, size)
	}
	body := make([]byte, size)
	if _, err := io.ReadFull(r, body); err != nil {
		return Hello{}, err
	}
	var hello Hello
	if err := json.Unmarshal(body, &hello); err != nil {
		return Hello{}, fmt.Errorf("%w: %w", ErrIncompatible, err)
	}
	return hello, nil
}
