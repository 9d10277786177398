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

type costlyDocument struct {
	format Format // nil if each line of the text is one of Spring's znodes
	text   func() string
}

func (d costlyDocument) decode(t *testing.T) error {
	if d.format != nil {
		_, err := decodeBy[shop](Gzip(d.format), []Option{WithPlaceholders()}, compress(t, d.text()))
		return err
	}
	docs := []Document{{Path: "/application,prod/debug", Data: []byte("on")}} // so both orders are bound
	for line := range strings.Lines(d.text()) {
		path, data, _ := strings.Cut(line, "=")
		docs = append(docs, Document{Path: "/" + path, Data: []byte(data)})
	}
	_, err := loader[shop]{contexts: springOptions{}.contexts("/", "shop", []string{"prod"})}.decode(docs)
	return err
}

// costlyDocuments each cost much more than their size suggests.
var costlyDocuments = map[string]costlyDocument{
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
	"most deep keys":      {Properties, func() string { return lines("extra.%d.%d"+repeat(".a", 95)+"=1\n", 630_000) }},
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
	"spaces after a condition": {Properties, func() string {
		return "a=1\n#---\nspring.config.activate.on-profile=" + repeat("(a)|", 500_000) + "a" + repeat(" ", 4_000_000)
	}},
	"many spellings": {Properties, func() string {
		var text strings.Builder
		for i := range 60_000 {
			fmt.Fprintf(&text, "db.url=${%s}\n", strings.NewReplacer("0", "a", "1", "a-").Replace(fmt.Sprintf("%016b", i)))
		}
		return repeat("a", 16) + "=" + repeat("$", 4_000_000) + "${missing}\n" + text.String()
	}},
	"groups in many documents": {Properties, func() string {
		return "spring.profiles.active=" + lines("p%d%d,", 80_000) + repeat("\n#---\na=1", 100_000) + "\n#---\nspring.profiles=b"
	}},
	"znodes with a long key": {nil, func() string { return "shop/allow/" + repeat("k", 4000) + "=" + repeat("a,", 200_000) }},
	"deep znodes":            {nil, func() string { return lines("shop/extra/%d.%d"+repeat(".a", 95)+"=1\n", 5_000_000) }},
	"most deep znodes":       {nil, func() string { return lines("shop/extra/%d.%d"+repeat(".a", 95)+"=1\n", 630_000) }},
	"JSON values":            {JSON, func() string { return `{"extra": {"a": [` + repeat("[],", nearlyAll/3) + "0]}}" }},
}

// The documents are read in processes of their own, without the race detector, which the system stops at
// 512 MB or after 5 s of processor time.
func TestNoDocumentPassesTheCaps(t *testing.T) {
	const variable = "DOCENT_COSTLY_DOCUMENT"
	document, isChild := costlyDocuments[os.Getenv(variable)]
	if isChild {
		err := document.decode(t)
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
