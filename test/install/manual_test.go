//go:build install

package install

import (
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/lock"
	"github.com/zkdocent/docent/zktest"
)

var (
	firstBlock = regexp.MustCompile("(?s)```go\n(.*?)```")
	namedBlock = regexp.MustCompile("(?s)Save this as `(.*?)`.*?```go\n(.*?)```")
)

func runReadme(t *testing.T) {
	app := newModule(t)
	save(t, app, "main.go", firstBlock.FindStringSubmatch(read(t, "../../README.md"))[1])
	run(t, app, "go", "mod", "tidy")
	output, err := command(t, app, "go", "run", ".").CombinedOutput()
	require.NoError(t, err, string(output))
	assert.Contains(t, string(output), "only one process runs this at a time")
}

func followTutorial(t *testing.T) {
	app := newModule(t)
	files := namedBlock.FindAllStringSubmatch(read(t, "../../docs/tutorial.md"), -1)
	require.Len(t, files, 4)
	for _, file := range files[:3] {
		save(t, app, file[1], file[2])
	}
	run(t, app, "go", "mod", "tidy")
	run(t, app, "go", "test")

	name, ledger := files[0][1], files[0][2]
	save(t, app, name, strings.Replace(ledger, "token < l.fence", "false", 1))
	output, err := command(t, app, "go", "test").CombinedOutput()
	require.Error(t, err)
	assert.Contains(t, string(output), "the ledger has [1 1]")
	save(t, app, name, ledger)

	save(t, app, files[3][1], files[3][2])
	run(t, app, "go", "build", "-o", "invoices")
	connect, address := zktest.Chroot(t), freeAddress(t)
	service := command(t, app, "./invoices", "-servers", connect, "-listen", address)
	require.NoError(t, service.Start())
	t.Cleanup(func() { _ = service.Wait() }) // the end of the test's context has killed it

	require.EventuallyWithT(t, func(c *assert.CollectT) {
		assert.Equal(c, "200 OK: invoice 1\n", post(t, address))
	}, time.Minute, 50*time.Millisecond)

	hold, err := lock.New(zktest.Connect(t, connect), "/invoices").Acquire(t.Context())
	require.NoError(t, err)
	assert.Contains(t, post(t, address), "503 Service Unavailable")
	require.NoError(t, hold.Release())
	assert.Equal(t, "200 OK: invoice 2\n", post(t, address))
}

// post returns the status and the body of the answer, or else the error's text.
func post(t *testing.T, address string) string {
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, "http://"+address, nil)
	if err != nil {
		return err.Error()
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err.Error()
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return err.Error()
	}
	return response.Status + ": " + string(body)
}

func freeAddress(t *testing.T) string {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer listener.Close()
	return listener.Addr().String()
}

func read(t *testing.T, name string) string {
	text, err := os.ReadFile(name)
	require.NoError(t, err)
	return string(text)
}

func save(t *testing.T, dir, name, text string) {
	require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
}
