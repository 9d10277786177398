package lock

import (
	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/blocks/line"
	"github.com/zkdocent/docent/internal/blocks/znodes"
	"github.com/zkdocent/docent/recipes"
)

// NewKeyed returns the mutex for key, which may be any string, under dir. It is the
// mutex that [New] gives for [KeyPath], but suits keys that are many and seldom repeat: the
// key's node is created together with the ticket, and the client removes it after use.
//
// The client that has made the key's node removes it a second after the release. If others are
// still using it, the client tries again for a minute, and then leaves it to the server. So does a
// client whose session ends first, and one with [client.WithoutContainers] removes none. A node
// that has data is spared, but the client looks a round trip before it deletes. So keep no data of
// your own at a key's path.
func NewKeyed(c *client.Client, dir, key string, opts ...Option) *Mutex {
	return &Mutex{(*recipes.Line)(line.NewTransient(c, KeyPath(dir, key), mutexRule, opts...))}
}

// KeyPath returns a child of dir that no other key has. Bytes other than ASCII
// letters, digits, '-', '_' and '.' become %XX. The empty key becomes "%", and
// a name over 128 bytes is cut to 63 and gets '~' and the key's SHA-256.
func KeyPath(dir, key string) string {
	if dir == "/" {
		return dir + znodes.KeyName(key)
	}
	if dir == "" { // An empty dir is invalid, and so must the result be.
		return znodes.KeyName(key)
	}
	return dir + "/" + znodes.KeyName(key)
}
