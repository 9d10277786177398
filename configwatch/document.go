package configwatch

import (
	"bytes"
	"context"

	"github.com/zkdocent/docent/client"
)

// A Document is the content of one znode.
type Document struct {
	Path    string
	Data    []byte
	Version int32 // ZooKeeper's: it starts at 0, also for a node that is created again
}

// Read returns the document at path as it was published, and its version.
func Read(ctx context.Context, c *client.Client, path string) (Document, error) {
	data, stat, err := c.Get(ctx, path)
	if err != nil {
		return Document{}, err
	}
	return Document{path, data, stat.Version}, nil
}

// cleanText returns a copy of the document without a BOM or CRLF.
func (d Document) cleanText() ([]byte, error) {
	text := bytes.ReplaceAll(bytes.TrimPrefix(d.Data, []byte("\ufeff")), []byte("\r\n"), []byte("\n"))
	if len(bytes.TrimSpace(text)) == 0 {
		return nil, refuse(d.Path, 0, ErrEmpty)
	}
	return text, nil
}
