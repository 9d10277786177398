package shard

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
)

// Index returns the shard of a key: the first eight bytes of the key's SHA-256, read as
// an unsigned big-endian number, modulo count. That will never change, so you can store
// the result, or compute it in another language. Index panics if count is below 1.
//
// For example, the key "customer-42" gives the bytes a045eb33f8797f35, and so shard 53 of 64. The
// empty key gives shard 20. In Python, the shard is:
//
//	int.from_bytes(hashlib.sha256(key).digest()[:8], "big") % count
func Index(key string, count int) int {
	if count < 1 {
		panic(fmt.Sprintf("shard.Index: the count is %d, and must be 1 or more", count))
	}
	sum := sha256.Sum256([]byte(key))
	return int(binary.BigEndian.Uint64(sum[:]) % uint64(count))
}
