package codecs

import "sync"

// Producers choose the schemas, so what is kept of them is bounded.
const (
	maxCacheEntries = 256
	maxCacheBytes   = 2 << 20
)

// cache holds what was compiled from schemas. When it is full it starts again, as a stream rarely has more than a few.
type cache[T any] struct {
	mutex   sync.RWMutex
	entries map[string]T
	bytes   int
}

func (c *cache[T]) get(key []byte) (T, bool) {
	c.mutex.RLock()
	defer c.mutex.RUnlock()
	entry, found := c.entries[string(key)]
	return entry, found
}

// put keeps an entry that was made from schemaBytes of text.
func (c *cache[T]) put(key []byte, entry T, schemaBytes int) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.entries == nil || len(c.entries) >= maxCacheEntries || c.bytes+schemaBytes > maxCacheBytes {
		c.entries, c.bytes = map[string]T{}, 0
	}
	c.entries[string(key)] = entry
	c.bytes += schemaBytes
}
