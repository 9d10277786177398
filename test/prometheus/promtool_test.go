//go:build peers

package main

import (
	"encoding/json"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/zkdocent/docent/zktest/internal/javaenv"
)

const scrapeInterval = 15 * time.Second

// A scrape has the value of each series, as the page of metrics shows both.
type scrape map[string]string

func parseScrape(page string) scrape {
	values := scrape{}
	for line := range strings.Lines(page) {
		at := strings.LastIndexByte(line, ' ')
		if strings.HasPrefix(line, "docent_") {
			values[line[:at]] = strings.TrimSpace(line[at:])
		}
	}
	return values
}

// A history has one scrape for each interval. A nil one has failed.
type history []scrape

type object = map[string]any

// inputSeries is in the notation of promtool's tests.
func (h history) inputSeries() (input []object) {
	all := scrape{}
	for _, s := range h {
		maps.Copy(all, s)
	}
	for series := range all {
		values := slices.Repeat([]string{"_"}, len(h))
		for i, s := range h {
			if value, ok := s[series]; ok {
				values[i] = value
			} else if i > 0 && h[i-1][series] != "" {
				values[i] = "stale"
			}
		}
		input = append(input, object{"series": series, "values": strings.Join(values, " ")})
	}
	return input
}

// requireAlerts has promtool evaluate rules.yml over the history. Exactly these alerts must have
// fired in the last stretch of it. Each is given by its labels.
func (h history) requireAlerts(t *testing.T, last time.Duration, alerts ...string) {
	t.Helper()
	samples := []object{}
	for _, labels := range alerts {
		samples = append(samples, object{"labels": labels, "value": 1})
	}
	rules, err := filepath.Abs("rules.yml")
	require.NoError(t, err)
	text, err := json.Marshal(object{ // JSON is YAML too
		"rule_files": []string{rules}, "evaluation_interval": scrapeInterval.String(),
		"tests": []object{{
			"interval": scrapeInterval.String(), "input_series": h.inputSeries(),
			"promql_expr_test": []object{{
				"expr":        `max without (alertstate) (max_over_time(ALERTS{alertstate="firing"}[` + last.String() + `]))`,
				"eval_time":   (time.Duration(len(h)-1) * scrapeInterval).String(),
				"exp_samples": samples,
			}},
		}},
	})
	require.NoError(t, err)
	file := filepath.Join(t.TempDir(), "test.yml")
	require.NoError(t, os.WriteFile(file, text, 0o600))
	promtool(t, "test", "rules", file)
}

func promtool(t *testing.T, args ...string) {
	t.Helper()
	path, err := exec.LookPath(filepath.Join(javaenv.Cache("promtool"), "promtool"))
	if err != nil {
		path, err = exec.LookPath("promtool")
	}
	require.NoError(t, err, `run "make peers", which obtains it`)

	// Go's test cache notices a change only in the files that the test itself opens.
	for _, name := range []string{"rules.yml", "prometheus.yml"} {
		require.FileExists(t, name)
	}
	out, err := exec.CommandContext(t.Context(), path, args...).CombinedOutput()
	require.NoError(t, err, "%s", out)
}
