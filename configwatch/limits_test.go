//go:build peers && linux

package configwatch

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

// lines repeats a layout with a rising number, as often as fits in that many bytes.
func lines(layout string, size int) string {
	var text strings.Builder
	for i := 0; text.Len() < size; i++ {
		fmt.Fprintf(&text, layout, i, i+1)
	}
	return text.String()
}

// These are just below the limits, where a document costs most.
const (
	nearlyAll = maxUnpacked - 100_000
	mostMarks = 199_900
)

var repeat = strings.Repeat

// costlyDocuments each cost much more than their size suggests.
var costlyDocuments = map[string]struct {
	format Format
	text   func() string
}{
	"tag prefix": {YAML, func() string {
		return "%TAG ! " + repeat("x", 50_000) + "\n---\nhosts: [" + repeat("!a a,", 10_000) + "]"
	}},
	"short tags": {YAML, func() string {
		return "%TAG ! " + repeat("x", 99) + "\n---\nhosts: [" + repeat("!a a,", mostMarks/2) + "]"
	}},
	"open brackets":       {YAML, func() string { return repeat("[", 9000) + repeat("a,", mostMarks-9000) }},
	"flow list":           {YAML, func() string { return repeat("[", 90) + repeat("a,", mostMarks) }},
	"flow pairs":          {YAML, func() string { return "{" + repeat("a,", mostMarks) + "}" }},
	"anchors":             {YAML, func() string { return "{" + repeat("&a !t a,", mostMarks/3) + "}" }},
	"flow mapping":        {YAML, func() string { return "{" + repeat("a: a,", mostMarks/2) + "}" }},
	"document ends":       {YAML, func() string { return "[" + repeat("\n... a", mostMarks/3) }},
	"too many marks":      {YAML, func() string { return "[" + repeat("a,", nearlyAll/2) }},
	"marks with comments": {YAML, func() string { return "{" + repeat("a #\n", mostMarks) + "}" }},
	"bare tokens":         {YAML, func() string { return "[" + repeat("&a !t ", mostMarks/2) }},
	"closing brackets":    {YAML, func() string { return "{a" + repeat("]", nearlyAll) }},
	"quoted words":        {YAML, func() string { return "[" + repeat(`"a"`, mostMarks) }},
	"block list":          {YAML, func() string { return repeat("-\n", mostMarks) }},
	"empty keys":          {YAML, func() string { return repeat("?\n", mostMarks) }},
	"comments":            {YAML, func() string { return "a: 1\n" + repeat("#\n\n", mostMarks) }},
	"many documents":      {YAML, func() string { return repeat("---\na: 1\n", mostMarks/4) }},
	"long outer key":      {YAML, func() string { return "levels:\n  ? " + repeat("k", 1<<20) + "\n  : [" + repeat("a,", mostMarks) + "]" }},
	"wide and opaque":     {YAML, func() string { return "set: [" + repeat("{"+lines("a%d%d: 1.5,", 110_000)+"},", 13) + "]" }},
	"deep YAML keys":      {YAML, func() string { return lines("extra.%d.%d"+repeat(".a", 95)+": 1\n", 2_000_000) }},
	"deep keys":           {Properties, func() string { return lines("extra.%d.%d"+repeat(".a", 95)+"=1\n", nearlyAll) }},
	"most deep keys":      {Properties, func() string { return lines("extra.%d.%d"+repeat(".a", 95)+"=1\n", 1_100_000) }},
	"comma lists":         {Properties, func() string { return lines("allow.%d%d="+repeat(",", 200_000)+"\n", nearlyAll-200_000) }},
	"escapes":             {Properties, func() string { return "db.url=" + repeat(`\t`, nearlyAll/2) }},
	"long key":            {Properties, func() string { return repeat("k", nearlyAll) + "=1" }},
	"doubling":            {Properties, func() string { return "db.url=${a0}\n" + lines("a%d=${a%[2]d:x}${a%[2]d:x}\n", 2000) }},
	"open braces":         {Properties, func() string { return "db.url=" + repeat("${", nearlyAll/2) }},
	"nested braces":       {Properties, func() string { return "db.url=" + repeat("${", nearlyAll/3) + repeat("}", nearlyAll/3) }},
	"many names":          {Properties, func() string { return "db.url=" + lines("${a.%d.%d:}", nearlyAll) }},
	"one name":            {Properties, func() string { return repeat("a=1\n", 100_000) + "db.url=" + lines("${a.%d.%d:}", 1<<20) }},
	"many profiles": {Properties, func() string {
		return "spring.profiles.active=" + repeat("a,", 3_000_000) + "\n#---\nspring.profiles=" + repeat("b,", 1_000_000) + "b"
	}},
	"JSON values": {JSON, func() string { return `{"extra": {"a": [` + repeat("[],", nearlyAll/3) + "0]}}" }},
}

// The documents are read in processes of their own, without the race detector, which the system stops at
// 512 MB or after 5 s of processor time.
func TestNoDocumentPassesTheCaps(t *testing.T) {
	const variable = "DOCENT_COSTLY_DOCUMENT"
	if document, isChild := costlyDocuments[os.Getenv(variable)]; isChild {
		_, err := decodeBy[shop](Gzip(document.format), []Option{WithPlaceholders()}, compress(t, document.text()))
		if err != nil {
			require.ErrorIs(t, err, ErrInvalid)
			require.NotContains(t, err.Error(), "unpacks to more")
		}
		t.Logf("%.150v", err)
		return
	}
	program := filepath.Join(t.TempDir(), "test")
	out, err := exec.CommandContext(t.Context(), "go", "test", "-c", "-tags", "peers", "-o", program).CombinedOutput()
	require.NoError(t, err, "%s", out)
	for name := range costlyDocuments {
		t.Run(name, func(t *testing.T) {
			cmd := exec.CommandContext(t.Context(), "sh", "-c", `ulimit -d 500000 && ulimit -t 5 && exec "$0" -test.v -test.run '^TestNoDocumentPassesTheCaps$'`, program)
			cmd.Env = append(os.Environ(), variable+"="+name, "GOGC=100")
			out, err := cmd.CombinedOutput()
			require.NoError(t, err, "%.500s", out)
			state := cmd.ProcessState
			t.Logf("%v and %d MB: %s", state.UserTime()+state.SystemTime(), state.SysUsage().(*syscall.Rusage).Maxrss/1000, out)
		})
	}
}
