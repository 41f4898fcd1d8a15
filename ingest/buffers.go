package ingest

import (
	"math/bits"
	"sync"
)

// firstBuffer takes the start of a body. Every connection may hold one, so it is not claimed before it is filled.
const firstBuffer = 16 << 10

// bodyBuffers has a pool for firstBuffer and each of its doubles up to 256 KiB. With one
// pool for all sizes, a stalled upload could hold a far larger buffer than it has claimed.
var bodyBuffers [5]sync.Pool

// newBuffer returns a buffer of at least size bytes.
func newBuffer(size int) *[]byte {
	if class := bufferClass(size); class < len(bodyBuffers) {
		if buffer, pooled := bodyBuffers[class].Get().(*[]byte); pooled {
			return buffer
		}
		size = firstBuffer << class
	}
	return new(make([]byte, size))
}

func recycle(buffer *[]byte) {
	if buffer != nil && bufferClass(len(*buffer)) < len(bodyBuffers) {
		bodyBuffers[bufferClass(len(*buffer))].Put(buffer)
	}
}

func bufferClass(size int) int { return bits.Len(uint(size-1) / firstBuffer) }
