package configwatch

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync/atomic"
	"time"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/internal/errs"
	"github.com/zkdocent/docent/internal/latest"
	"github.com/zkdocent/docent/recipes"
)

// cacheDelay is how long Watch waits for ZooKeeper if it has a cached value.
const cacheDelay = 2 * time.Second

// A Status says where a [Config]'s value comes from, and what is wrong.
type Status struct {
	Versions  map[string]int32 // of the documents behind the value, by path; shared
	Err       error            // why the documents now in ZooKeeper are not in use
	Stale     bool             // the value may be behind: there is no connection, or writes outrun the reads
	FromCache bool
	CacheErr  error // why the cache file does not have the value
}

// A Config is the last good value of some documents. It follows them through any
// outage, until it or its client is closed. It is safe for concurrent use.
//
// It takes several znodes in only when it has read every change to them. While writes come
// faster than it can read them, the value stays and is stale, and [Watch] waits for its first
// value until its context ends. So keep data that changes all the time out of those znodes.
type Config[T any] struct {
	loader  loader[T]
	paths   []string
	collect func(paths []string, entries map[string]*client.Entry) ([]Document, error)
	cache   cacheFile
	client  *client.Client
	logger  *slog.Logger
	mirror  *recipes.Mirror
	done    chan struct{}

	value  atomic.Pointer[T]
	values latest.Value[T]
	status latest.Value[Status]
	inUse  []Document // belongs to follow, once that runs
}

// Watch loads the document at path, with any overlays, and keeps it current.
// The context bounds this call alone. It fails if the first configuration is
// missing or bad, unless [WithWaiting] or [WithCacheFile] offers a way on.
//
// What it loads includes every write that finished before the call, so it needs
// a server with a quorum, or a cache file.
func Watch[T any](ctx context.Context, c *client.Client, path string, format Format, opts ...Option) (*Config[T], error) {
	o := optionsOf(opts)
	l, err := newLoader[T](format, o)
	if o.spring != (springOptions{}) {
		err = fmt.Errorf("%w: contexts and their modes are for WatchSpring", client.ErrBadArguments)
	}
	if err != nil {
		return nil, &client.Error{Op: "watch", Path: path, Err: err}
	}
	cfg := &Config[T]{loader: l, paths: append([]string{path}, o.overlays...), collect: documents}
	return watch(ctx, c, cfg, recipes.ScopeNode, o)
}

// watch starts a Config that has its loader, its paths and its way to collect documents.
func watch[T any](ctx context.Context, c *client.Client, cfg *Config[T], scope recipes.Scope, o options) (_ *Config[T], err error) {
	cfg.cache = o.cache
	cfg.client = c
	cfg.logger = c.Logger()
	cfg.done = make(chan struct{})
	if cfg.mirror, err = recipes.NewMirror(c, scope, cfg.paths...); err != nil {
		return nil, err
	}
	cacheErr := cfg.restore()
	go cfg.follow()
	if err := cfg.start(ctx, o.wait); err != nil {
		cfg.Close()
		return nil, errors.Join(err, cacheErr)
	}
	if cfg.Status().FromCache {
		cfg.logger.Warn("starting from the cached configuration", "path", cfg.paths[0], "file", string(cfg.cache))
	}
	return cfg, nil
}

// Get returns the current value, with no lock, allocation or I/O. Its maps,
// slices and pointers are shared, so do not change what they refer to.
func (cfg *Config[T]) Get() T { return *cfg.value.Load() }

// Observe returns a channel that starts with the current value, and keeps only
// the newest for a slow reader. It closes when ctx ends or cfg is closed.
func (cfg *Config[T]) Observe(ctx context.Context) <-chan T { return cfg.values.Observe(ctx) }

// Status returns the current status.
func (cfg *Config[T]) Status() Status { return cfg.status.Get() }

// ObserveStatus is Observe for the status.
func (cfg *Config[T]) ObserveStatus(ctx context.Context) <-chan Status {
	return cfg.status.Observe(ctx)
}

// Close stops following the documents. Get keeps returning the last value. It always
// returns nil.
func (cfg *Config[T]) Close() error {
	err := cfg.mirror.Close()
	<-cfg.done
	return err
}

// restore sets the first status, and takes the cached value if there is one.
func (cfg *Config[T]) restore() error {
	status := Status{Stale: true}
	defer func() { cfg.status.Set(status) }()
	if cfg.cache == "" {
		return nil
	}
	docs, err := cfg.cache.read(cfg.paths)
	if err == nil {
		err = cfg.use(docs)
	}
	if err != nil {
		return fmt.Errorf("the cache file is of no use: %w", err)
	}
	status.FromCache, status.Versions = true, versionsOf(docs)
	return nil
}

// start waits until there is a value, and ZooKeeper has had its say.
func (cfg *Config[T]) start(ctx context.Context, wait bool) error {
	if cfg.value.Load() == nil {
		return cfg.awaitVerdict(ctx, wait)
	}
	patience, cancel := context.WithTimeout(ctx, cacheDelay)
	defer cancel()
	if err := cfg.awaitVerdict(patience, false); errors.Is(err, context.Canceled) || errors.Is(err, client.ErrClosed) {
		return err
	}
	return nil
}

func (cfg *Config[T]) awaitVerdict(ctx context.Context, wait bool) error {
	if err := cfg.mirror.Wait(ctx); err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var status Status
	for status = range cfg.status.Observe(ctx) {
		if status.Versions != nil && !status.FromCache {
			return nil
		}
		if status.Err != nil && !wait || errors.Is(status.Err, errForeignFormat) {
			return status.Err
		}
	}
	err := cmp.Or(errs.FromContext(ctx), client.ErrClosed)
	return errors.Join(&client.Error{Op: "watch", Path: cfg.paths[0], Err: err}, status.Err)
}

func (cfg *Config[T]) follow() {
	defer close(cfg.done)
	defer cfg.values.Close()
	defer cfg.status.Close()
	entries, status, changed := make(map[string]*client.Entry), cfg.Status(), true
	gauges := newGauges(cfg.client)
	defer gauges.show(Status{})
	gauges.show(status)
	for update := range cfg.mirror.Updates(context.Background()) {
		for _, change := range update.Changes {
			entry := change.New
			entries[change.Path] = &entry
			if change.Kind == recipes.NodeRemoved {
				delete(entries, change.Path)
			}
		}
		changed = changed || len(update.Changes) > 0
		if changed && !update.Partial {
			status, changed = cfg.consider(entries, status), false
		}
		status.Stale = update.Stale || changed // Those changes are being held back.
		gauges.show(status)
		cfg.status.Set(status)
	}
}

// consider puts the mirrored documents to use if they are good.
func (cfg *Config[T]) consider(entries map[string]*client.Entry, status Status) Status {
	docs, err := cfg.collect(cfg.paths, entries)
	if err == nil {
		err = cfg.use(docs)
	}
	if err != nil {
		cfg.logger.Error("configuration refused", "path", cfg.paths[0], "error", err.Error())
		status.Err = err
		return status
	}
	status = Status{Versions: versionsOf(docs)}
	cfg.logger.Debug("configuration loaded", "versions", status.Versions)
	if cfg.cache != "" {
		if status.CacheErr = cfg.cache.write(cfg.paths, docs); status.CacheErr != nil {
			cfg.logger.Warn("cannot write the configuration's cache file", "path", cfg.paths[0], "error", status.CacheErr)
		}
	}
	return status
}

func documents(paths []string, entries map[string]*client.Entry) (docs []Document, err error) {
	for i, path := range paths {
		switch entry, exists := entries[path]; {
		case exists && entry.Err != nil:
			return nil, entry.Err
		case exists:
			docs = append(docs, Document{path, entry.Data, entry.Stat.Version})
		case i == 0:
			return nil, &client.Error{Op: "watch", Path: path, Err: ErrMissing}
		}
	}
	return docs, nil
}

// use makes docs the value. Observers hear nothing of the same bytes again.
func (cfg *Config[T]) use(docs []Document) error {
	if slices.EqualFunc(docs, cfg.inUse, func(a, b Document) bool { return a.Path == b.Path && bytes.Equal(a.Data, b.Data) }) {
		return nil
	}
	value, err := cfg.loader.load(cfg.paths[0], docs)
	if err != nil {
		return err
	}
	cfg.inUse = docs
	cfg.value.Store(&value)
	cfg.values.Set(value)
	return nil
}

func versionsOf(docs []Document) map[string]int32 {
	versions := make(map[string]int32, len(docs))
	for _, doc := range docs {
		versions[doc.Path] = doc.Version
	}
	return versions
}
