// Package openssl encrypts Kudu connections with the system's OpenSSL, without cgo.
//
// A Kerberized Kudu issues certificates that crypto/tls cannot parse: one extension's object
// identifier holds a 128-bit number (golang/go#30757). This is a package of its own because
// importing it links a program to the C library. It builds for Linux and macOS.
package openssl

import (
	"bytes"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/ebitengine/purego"
)

// From OpenSSL's ssl.h.
const (
	errorWantRead      = 2
	errorZeroReturn    = 6
	setMinProtoVersion = 123
	tls12              = 0x0303
)

// TLS is a loaded OpenSSL, for kudu.Config.TLS. It is safe for concurrent use.
type TLS struct {
	c       functions
	context uintptr // SSL_CTX
}

// functions are those of libssl and libcrypto that are used. A uintptr is a C pointer.
type functions struct {
	clientMethod   func() uintptr
	newContext     func(method uintptr) uintptr
	controlContext func(context uintptr, command int32, number int, pointer uintptr) int
	newSSL         func(context uintptr) uintptr
	freeSSL        func(ssl uintptr)
	setBIOs        func(ssl, in, out uintptr)
	connect        func(ssl uintptr) int32
	read, write    func(ssl uintptr, data *byte, size int32) int32
	errorKind      func(ssl uintptr, result int32) int32
	peerChain      func(ssl uintptr) uintptr

	memoryMethod      func() uintptr
	newBIO            func(method uintptr) uintptr
	freeBIO           func(bio uintptr) int32
	readBIO, writeBIO func(bio uintptr, data *byte, size int32) int32
	pendingInBIO      func(bio uintptr) uint
	stackSize         func(stack uintptr) int32
	stackItem         func(stack uintptr, index int32) uintptr
	encodeCertificate func(bio, certificate uintptr) int32
	clearErrors       func()
	nextError         func() uint
	describeError     func(code uint, text *byte, size uint)
}

// Load finds OpenSSL 3 or 1.1. If it is missing, the error says what to install.
func Load() (*TLS, error) { return loadOnce() }

var loadOnce = sync.OnceValues(func() (*TLS, error) {
	if runtime.GOOS == "darwin" {
		// Full paths only: Apple's own libssl aborts a program that loads it.
		return load("/opt/homebrew/opt/openssl@3/lib/libssl.3.dylib", "/usr/local/opt/openssl@3/lib/libssl.3.dylib")
	}
	return load("libssl.so.3", "libssl.so.1.1")
})

func load(names ...string) (*TLS, error) {
	var failures []string
	for _, name := range names {
		library, err := purego.Dlopen(name, purego.RTLD_NOW|purego.RTLD_LOCAL)
		if err == nil {
			return initialize(library)
		}
		failures = append(failures, err.Error())
	}
	return nil, fmt.Errorf("a Kerberized Kudu needs OpenSSL: install libssl3 (Debian, Ubuntu), openssl-libs (Red Hat) "+
		"or openssl@3 (Homebrew): %s", strings.Join(failures, "; "))
}

func initialize(library uintptr) (*TLS, error) {
	t := new(TLS)
	if err := t.c.bind(library); err != nil {
		return nil, fmt.Errorf("loading OpenSSL: %w", err)
	}
	t.context = t.c.newContext(t.c.clientMethod())
	if t.context == 0 || t.c.controlContext(t.context, setMinProtoVersion, tls12, 0) != 1 {
		return nil, errors.New("OpenSSL cannot set up a TLS client: check its configuration file")
	}
	return t, nil
}

func (c *functions) bind(library uintptr) error {
	for name, function := range map[string]any{
		"TLS_client_method": &c.clientMethod, "SSL_CTX_new": &c.newContext, "SSL_CTX_ctrl": &c.controlContext,
		"SSL_new": &c.newSSL, "SSL_free": &c.freeSSL, "SSL_set_bio": &c.setBIOs, "SSL_connect": &c.connect,
		"SSL_read": &c.read, "SSL_write": &c.write, "SSL_get_error": &c.errorKind, "SSL_get_peer_cert_chain": &c.peerChain,
		"BIO_s_mem": &c.memoryMethod, "BIO_new": &c.newBIO, "BIO_free": &c.freeBIO,
		"BIO_read": &c.readBIO, "BIO_write": &c.writeBIO, "BIO_ctrl_pending": &c.pendingInBIO,
		"OPENSSL_sk_num": &c.stackSize, "OPENSSL_sk_value": &c.stackItem, "i2d_X509_bio": &c.encodeCertificate,
		"ERR_clear_error": &c.clearErrors, "ERR_get_error": &c.nextError, "ERR_error_string_n": &c.describeError,
	} {
		address, err := purego.Dlsym(library, name)
		if err != nil {
			return err
		}
		purego.RegisterFunc(function, address)
	}
	return nil
}

// drain moves all that a memory BIO holds into buffer, which it grows if need be.
func (c *functions) drain(bio uintptr, buffer []byte) []byte {
	size := int(c.pendingInBIO(bio))
	if size == 0 {
		return buffer[:0]
	}
	buffer = slices.Grow(buffer[:0], size)[:size]
	return buffer[:max(c.readBIO(bio, &buffer[0], int32(size)), 0)]
}

// threadError returns the oldest error that OpenSSL has queued on this thread.
func (c *functions) threadError() error {
	text := make([]byte, 256)
	c.describeError(c.nextError(), &text[0], uint(len(text)))
	text, _, _ = bytes.Cut(text, []byte{0})
	return fmt.Errorf("OpenSSL: %s", text)
}
