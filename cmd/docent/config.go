package main

import (
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"path"
	"strings"

	"github.com/spf13/cobra"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/configwatch"
	"github.com/zkdocent/docent/recipes"
)

func (a *app) configCommand() *cobra.Command {
	return commandGroup("config", "Publish and read shared configuration", a.configPut(), a.configGet(), a.configWatch())
}

func (a *app) configPut() *cobra.Command {
	var (
		cmd     *cobra.Command
		format  string
		version int32
		create  bool
		packed  bool
	)
	cmd = a.command("put PATH [FILE]", "Publish a file, or standard input, if it parses as a mapping", cobra.RangeArgs(1, 2),
		func(ctx context.Context, args []string) error {
			znode, file := args[0], argumentOr(args, 1, "-")
			format, err := chooseFormat(format, znode, file)
			if err != nil {
				return err
			}
			data, err := readInput(file)
			text := data
			if err == nil && (packed || isGzipName(znode)) {
				data = pack(data)
				text, err = unpack(data) // as its readers will
			}
			if err == nil && format != nil {
				err = configwatch.Check(format, text)
			}
			if err != nil {
				return fmt.Errorf("nothing was published: %w", err)
			}
			var opts []configwatch.PublishOption
			if cmd.Flags().Changed("if-version") {
				opts = append(opts, configwatch.WithVersion(version))
			}
			if create {
				opts = append(opts, configwatch.WithCreateOnly())
			}
			return a.briefly(ctx, func(ctx context.Context, c *client.Client) error {
				return configwatch.Publish(ctx, c, znode, data, opts...)
			})
		})
	flags := cmd.Flags()
	flags.StringVar(&format, "format", "", "yaml, json, properties, or raw for no check (default: by the extension of PATH, then of FILE)")
	flags.BoolVar(&packed, "gzip", false, "store the document compressed, as Curator does (default: if PATH ends in .gz)")
	flags.Int32Var(&version, "if-version", 0, "publish only over this version, which \"get --json\" prints")
	flags.BoolVar(&create, "create", false, "publish only if there is no document yet")
	cmd.MarkFlagsMutuallyExclusive("if-version", "create")
	return cmd
}

var formats = map[string]configwatch.Format{
	"yaml": configwatch.YAML, "yml": configwatch.YAML, "json": configwatch.JSON, "properties": configwatch.Properties, "raw": nil,
}

// chooseFormat does not guess from the content: much broken JSON is good YAML.
func chooseFormat(flag, znode, file string) (configwatch.Format, error) {
	if flag != "" {
		if format, ok := formats[strings.ToLower(flag)]; ok {
			return format, nil
		}
		return nil, usagef("--format takes yaml, json, properties or raw, not %q", flag)
	}
	for _, name := range []string{znode, file} {
		name = strings.TrimSuffix(strings.ToLower(name), ".gz")
		if format := formats[strings.TrimPrefix(path.Ext(name), ".")]; format != nil {
			return format, nil
		}
	}
	return nil, usagef("no extension says how to check the document; pass --format yaml, json, properties or raw")
}

func isGzipName(name string) bool { return strings.EqualFold(path.Ext(name), ".gz") }

// pack compresses data, unless that has been done.
func pack(data []byte) []byte {
	if _, err := gzip.NewReader(bytes.NewReader(data)); err == nil {
		return data
	}
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = w.Write(data) // a buffer cannot fail
	_ = w.Close()
	return out.Bytes()
}

// unpack has the library's bound on the size.
func unpack(data []byte) (text []byte, err error) {
	err = configwatch.Gzip(func(unpacked []byte, _ any) error {
		text = unpacked
		return nil
	})(data, nil)
	return text, err
}

type document struct {
	Path    string `json:"path"`
	Exists  bool   `json:"exists"`
	Version *int32 `json:"version,omitempty"`
	payload
}

func documentOf(path string, version int32, data []byte) document {
	return document{path, true, &version, payloadOf(data)}
}

func (a *app) configGet() *cobra.Command {
	var packed bool
	cmd := a.command("get PATH", "Print a document as it was published", cobra.ExactArgs(1),
		func(ctx context.Context, args []string) error {
			return a.briefly(ctx, func(ctx context.Context, c *client.Client) error {
				doc, err := configwatch.Read(ctx, c, args[0])
				if err == nil && packed {
					doc.Data, err = unpack(doc.Data)
				}
				if err != nil {
					return err
				}
				if a.json {
					return a.printJSON(documentOf(doc.Path, doc.Version, doc.Data))
				}
				return a.printBytes(doc.Data)
			})
		})
	cmd.Flags().BoolVar(&packed, "gzip", false, "unpack a compressed document")
	return cmd
}

func (a *app) configWatch() *cobra.Command {
	var packed bool
	cmd := a.command("watch PATH", "Print a document now, and after each change", cobra.ExactArgs(1),
		func(ctx context.Context, args []string) error {
			return untilSignal(a.connected(ctx, func(ctx context.Context, c *client.Client) error {
				return a.followDocument(ctx, c, args[0], packed)
			}))
		})
	cmd.Flags().BoolVar(&packed, "gzip", false, "unpack a compressed document")
	return cmd
}

// followDocument shows every document, also one that a Config would refuse.
func (a *app) followDocument(ctx context.Context, c *client.Client, path string, packed bool) error {
	mirror, err := recipes.NewMirror(c, recipes.ScopeNode, path)
	if err != nil {
		return err
	}
	defer mirror.Close()
	first := true
	for update := range mirror.Updates(ctx) {
		if update.Stale {
			a.notef("ZooKeeper is out of reach, so the document may be out of date")
		}
		var entry client.Entry // stays zero if there is no document
		if len(update.Changes) > 0 {
			entry = update.Changes[0].New
		} else if !first {
			continue
		}
		first = false
		if entry.Err != nil {
			return entry.Err
		}
		if packed && entry.Path != "" {
			if text, err := unpack(entry.Data); err != nil {
				a.notef("version %d is shown as it is stored: %v", entry.Stat.Version, err)
			} else {
				entry.Data = text
			}
		}
		if err := a.printChange(path, entry.Path != "", entry.Stat.Version, entry.Data); err != nil {
			return err
		}
	}
	return ctx.Err()
}

func (a *app) printChange(path string, exists bool, version int32, data []byte) (err error) {
	switch {
	case a.json && exists:
		err = a.printJSON(documentOf(path, version, data))
	case a.json:
		err = a.printJSON(document{Path: path})
	case exists:
		_, err = fmt.Fprintf(a.stdout, "--- # version %d\n%s", version, escapeLines(data))
	default:
		_, err = fmt.Fprintln(a.stdout, "--- # no document")
	}
	return err
}
