package bench

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/lock"
	"github.com/zkdocent/docent/zktest"
)

// BenchmarkCommand times the command on a large tree, from the start of its process to its exit.
func BenchmarkCommand(b *testing.B) {
	docent := filepath.Join(b.TempDir(), "docent")
	output, err := exec.CommandContext(b.Context(), "go", "build", "-o", docent, "../../cmd/docent").CombinedOutput()
	require.NoError(b, err, string(output))

	for _, size := range []int{10_000, 100_000} {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			servers := useFastServer(b)
			locks := plantTree(b, zktest.Connect(b, servers, client.WithLogger(nil)), size) // rm ends its holds
			run := func(metric string, args ...string) (lines int) {
				start := time.Now()
				output, err := exec.CommandContext(b.Context(), docent, append(args, "/tree", "--servers", servers)...).Output()
				require.NoError(b, err)
				b.ReportMetric(time.Since(start).Seconds(), metric)
				return strings.Count(string(output), "\n")
			}
			require.GreaterOrEqual(b, run("s/ls", "ls", "--tree"), size)
			require.Equal(b, 1+locks, run("s/lock-list", "lock", "list"))
			run("s/rm", "rm", "--yes")
			b.ReportMetric(0, "ns/op")
		})
	}
}

// plantTree creates directories of a hundred znodes, each with one lock that is held.
func plantTree(b *testing.B, c *client.Client, size int) (locks int) {
	const perDir = 100
	ops := []client.Op{client.CreateOp("/tree", nil)}
	for d := range size / perDir {
		ops = append(ops, client.CreateOp(fmt.Sprint("/tree/", d), nil))
		for n := range perDir - 2 { // the directory and the ticket make up the rest
			ops = append(ops, client.CreateOp(fmt.Sprint("/tree/", d, "/", n), nil))
		}
	}
	commitAll(b, c, ops)
	for d := range size / perDir {
		_, err := lock.New(c, fmt.Sprint("/tree/", d, "/0")).Acquire(b.Context())
		require.NoError(b, err)
	}
	return size / perDir
}
