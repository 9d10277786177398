package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strconv"
	"sync"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/configwatch"
	"github.com/zkdocent/docent/counter"
	"github.com/zkdocent/docent/election"
	"github.com/zkdocent/docent/internal/errs"
	"github.com/zkdocent/docent/naming"
	"github.com/zkdocent/docent/recipes"
)

func configWorkload(ctx context.Context, r *run) error {
	const path, missing = "/config/document", "missing"
	r.prey = append(r.prey, path)
	r.keep(path)
	if err := configwatch.Publish(ctx, r.operator, path, []byte(`{"Serial":0}`)); err != nil {
		return err
	}
	type document struct{ Serial int }
	render := func(d document) string { return fmt.Sprintf(`{"Serial":%d}`, d.Serial) }
	return r.addSubject(ctx, subject{
		name: "config",
		change: func(ctx context.Context, m *member, serial int) error {
			return configwatch.Publish(ctx, m.Client, path, []byte(render(document{serial})))
		},
		truth: func(ctx context.Context) (string, error) {
			data, _, err := r.operator.Get(ctx, path)
			if errors.Is(err, client.ErrNoNode) {
				return missing, nil
			}
			return string(data), err
		},
		watch: func(ctx, life context.Context, m *member) (view, error) {
			config, err := configwatch.Watch[document](ctx, m.Client, path, configwatch.JSON, configwatch.WithWaiting())
			if err != nil {
				return nil, err
			}
			r.closers = append(r.closers, func() { _ = config.Close() })
			value := newest(config.Observe(life), render)
			return func() string {
				switch status := config.Status(); {
				case status.Stale:
					return stale
				case errors.Is(status.Err, configwatch.ErrMissing):
					return missing
				}
				return value()
			}, nil
		},
	})
}

// watchMirror builds a copy of the nodes below dir from a mirror's updates alone.
func (r *run) watchMirror(life context.Context, m *member, scope recipes.Scope, dir string) (view, error) {
	mirror, err := recipes.NewMirror(m.Client, scope, dir)
	if err != nil {
		return nil, err
	}
	var mu sync.Mutex
	var reader sync.WaitGroup
	r.closers = append(r.closers, func() { _ = mirror.Close() }, reader.Wait)
	seen := stale
	reader.Go(func() {
		nodes := make(map[string]string)
		for update := range mirror.Updates(life) {
			for _, change := range update.Changes {
				nodes[change.Path] = string(change.New.Data)
				if change.Kind == recipes.NodeRemoved || change.Path == dir {
					delete(nodes, change.Path)
				}
			}
			mu.Lock()
			seen = fmt.Sprint(nodes)
			if update.Stale {
				seen = stale
			}
			mu.Unlock()
		}
	})
	return func() string {
		mu.Lock()
		defer mu.Unlock()
		return seen
	}, nil
}

func mirrorWorkload(ctx context.Context, r *run) error {
	const root = "/mirror"
	paths := []string{root + "/a", root + "/a/x", root + "/a/y", root + "/b", root + "/b/x", root + "/b/x/deep"}
	r.prey = append(r.prey, root)
	for _, path := range paths {
		r.keep(path)
	}
	return r.addSubject(ctx, subject{
		name: "mirror",
		change: func(ctx context.Context, m *member, serial int) error {
			path, data := anyOf(paths), []byte(strconv.Itoa(serial))
			if oneIn(4) {
				return m.DeleteTree(ctx, path)
			}
			_, err := m.Create(ctx, path, data, client.WithParents())
			if errors.Is(err, client.ErrNodeExists) {
				_, err = m.Set(ctx, path, data, client.AnyVersion)
			}
			return errs.Ignore(err, client.ErrNoNode)
		},
		truth: func(ctx context.Context) (string, error) {
			entries, err := r.operator.GetMany(ctx, paths...)
			nodes := make(map[string]string)
			for i, e := range entries {
				if e.Err == nil {
					nodes[paths[i]] = string(e.Data)
				}
			}
			return fmt.Sprint(nodes), err
		},
		watch: func(_, life context.Context, m *member) (view, error) {
			return r.watchMirror(life, m, recipes.ScopeTree, root)
		},
	})
}

// The truth is what the members want, so the nodes must come back by themselves.
func presenceWorkload(ctx context.Context, r *run) error {
	const dir = "/presence"
	r.prey = append(r.prey, dir+"/*")
	pathOf := func(m *member) string { return fmt.Sprint(dir, "/", m.id) }
	presences, wanted := make(map[*member]*recipes.Presence), make(map[string]string)
	for _, m := range r.members {
		p, err := recipes.NewPresence(m.Client, pathOf(m), nil)
		if err != nil {
			return err
		}
		presences[m], wanted[pathOf(m)] = p, ""
		r.closers = append(r.closers, func() { _ = p.Close() }) // a node that stays is found
	}
	return r.addSubject(ctx, subject{
		name: "presence",
		change: func(ctx context.Context, m *member, serial int) error {
			data := strconv.Itoa(serial)
			err := presences[m].Set(ctx, []byte(data))
			if errs.Ignore(err, client.ErrOutcomeUnknown) == nil {
				wanted[pathOf(m)] = data
			}
			return err
		},
		truth: func(context.Context) (string, error) { return fmt.Sprint(wanted), nil },
		watch: func(_, life context.Context, m *member) (view, error) {
			return r.watchMirror(life, m, recipes.ScopeChildren, dir)
		},
	})
}

func namingWorkload(ctx context.Context, r *run) error {
	const base, service = "/services", "api"
	r.prey = append(r.prey, base+"/"+service+"/*")
	registrations := make(map[*member]*naming.Registration)
	r.closers = append(r.closers, func() {
		for registration := range maps.Values(registrations) {
			_ = registration.Close() // a node that stays is found
		}
	})
	wanted := make(map[string]string) // the serial of each ID
	return r.addSubject(ctx, subject{
		name: "naming",
		change: func(ctx context.Context, m *member, serial int) (err error) {
			in := naming.Instance{Name: service, Address: "127.0.0.1", Port: 80, Metadata: map[string]string{"serial": strconv.Itoa(serial)}}
			switch registration := registrations[m]; {
			case registration == nil:
				in.ID = fmt.Sprint(m.id, "-", serial)
				if registration, err = naming.New(m.Client, base).Register(ctx, in); err == nil {
					registrations[m], wanted[in.ID] = registration, in.Metadata["serial"]
				}
			case oneIn(4):
				delete(registrations, m)
				delete(wanted, registration.Instance().ID)
				err = registration.Close()
			default:
				if err = registration.Update(ctx, in); errs.Ignore(err, client.ErrOutcomeUnknown) == nil {
					wanted[registration.Instance().ID] = in.Metadata["serial"]
				}
			}
			return err
		},
		truth: func(context.Context) (string, error) { return fmt.Sprint(wanted), nil },
		watch: func(ctx, life context.Context, m *member) (view, error) {
			watched, err := naming.New(m.Client, base).Watch(ctx, service)
			if err != nil {
				return nil, err
			}
			r.closers = append(r.closers, func() { _ = watched.Close() })
			return newest(watched.Observe(life), func(s naming.Snapshot) string {
				if s.Stale {
					return stale
				}
				serials := make(map[string]string)
				for _, in := range s.Instances {
					serials[in.ID] = in.Metadata["serial"]
				}
				return fmt.Sprint(serials)
			}), nil
		},
	})
}

func counterObserverWorkload(ctx context.Context, r *run) error {
	const path = "/observed-counter"
	r.prey = append(r.prey, path)
	r.keep(path)
	render := func(value int64) string { return strconv.FormatInt(value, 10) }
	return r.addSubject(ctx, subject{
		name: "counter observer",
		change: func(ctx context.Context, m *member, serial int) error {
			return counter.New(m.Client, path).Set(ctx, int64(serial))
		},
		truth: func(ctx context.Context) (string, error) {
			value, err := counter.New(r.operator, path).Get(ctx)
			return render(value), err
		},
		watch: func(_, life context.Context, m *member) (view, error) {
			return newest(counter.New(m.Client, path).Observe(life), render), nil
		},
	})
}

func electionObserverWorkload(ctx context.Context, r *run) error {
	const path = "/observed-election"
	r.prey = append(r.prey, path+"/*")
	var term *election.Hold
	resign := func() {
		if term != nil {
			term.Release()
		}
	}
	r.closers = append(r.closers, resign)
	return r.addSubject(ctx, subject{
		name: "election observer",
		change: func(ctx context.Context, m *member, serial int) (err error) {
			resign()
			if !oneIn(4) {
				term, err = election.New(m.Client, path, strconv.Itoa(serial)).Campaign(ctx)
			}
			return err
		},
		truth: func(ctx context.Context) (string, error) {
			line, err := readChildren(ctx, r.operator, path)
			if len(line) == 0 {
				return "", err
			}
			return string(line[0].Data), err
		},
		watch: func(_, life context.Context, m *member) (view, error) {
			return newest(election.New(m.Client, path, "").Observe(life), func(s election.Status) string {
				if s.Err != nil {
					return stale
				}
				return s.Leader
			}), nil
		},
	})
}
