package lock

import (
	"crypto/sha256"
	"fmt"
	"net/url"
	"path"
	"strings"

	"github.com/zkdocent/docent/client"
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
	rule := mutexRule(client.RecipeMutex)
	rule.Transient = true
	return &Mutex{recipes.NewLine(c, KeyPath(dir, key), rule, opts...)}
}

// KeyPath returns a child of dir that no other key has. Bytes other than ASCII
// letters, digits, '-', '_' and '.' become %XX. The empty key becomes "%", and
// a name over 128 bytes is cut to 63 and gets '~' and the key's SHA-256.
func KeyPath(dir, key string) string {
	if dir == "/" {
		return dir + keyName(key)
	}
	if dir == "" { // stays invalid
		return keyName(key)
	}
	return dir + "/" + keyName(key)
}

// KeyOf is the inverse of [KeyPath]. If the name was cut, it returns the start of the key,
// and whole is false. If no key has that path, it returns "" and false.
func KeyOf(lockPath string) (key string, whole bool) {
	name := path.Base(lockPath)
	if name == "%" {
		return "", true
	}
	if key, err := url.PathUnescape(name); err == nil && keyName(key) == name {
		return key, true
	}
	if len(name) != longest || name[kept] != '~' {
		return "", false
	}
	start := name[:kept]
	if i := strings.LastIndexByte(start, '%'); i > kept-len("%XX") { // the cut fell in an escape
		start = start[:i]
	}
	key, _ = url.PathUnescape(start) // it is empty after an error
	return key, false
}

// A name of over longest bytes is cut to kept. With its hash it then has longest again.
const longest, kept = 128, 63

func keyName(key string) string {
	if key == "" {
		return "%"
	}
	// Names that mean something to ZooKeeper, or to a lock on dir itself, have
	// their last byte escaped too.
	_, special := recipes.ParseTicket(key)
	special = special || key == "." || key == ".."

	var name strings.Builder
	for i := 0; i < len(key) && name.Len() <= longest; i++ {
		if b := key[i]; plain(b) && (!special || i < len(key)-1) {
			name.WriteByte(b)
		} else {
			fmt.Fprintf(&name, "%%%02X", b)
		}
	}
	if name.Len() > longest {
		return fmt.Sprintf("%s~%x", name.String()[:kept], sha256.Sum256([]byte(key)))
	}
	return name.String()
}

func plain(b byte) bool {
	return 'a' <= b && b <= 'z' || 'A' <= b && b <= 'Z' || '0' <= b && b <= '9' || b == '-' || b == '_' || b == '.'
}
