// Command prometheus is a service that shows Docent's metrics to Prometheus. Its replicas elect
// a janitor, share a scheduled job, and take turns at a lock. The alerts are in rules.yml.
//
//	go run ./test/prometheus                     # on a server in memory
//	go run ./test/prometheus -servers zk1:2181   # uses yours
//	prometheus --config.file test/prometheus/prometheus.yml
//
// It is in the test module so that no user of Docent depends on the Prometheus client.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"net"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	otelprom "go.opentelemetry.io/otel/exporters/prometheus"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"golang.org/x/sync/errgroup"

	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/contrib/oteldocent"
	"github.com/zkdocent/docent/counter"
	"github.com/zkdocent/docent/election"
	"github.com/zkdocent/docent/lock"
	"github.com/zkdocent/docent/schedule"
	"github.com/zkdocent/docent/zktest"
)

func main() {
	servers := flag.String("servers", "", "ZooKeeper's connect string; the default is a server in memory")
	listen := flag.String("listen", "127.0.0.1:9464", "the address at which to serve /metrics")
	flag.Parse()
	listener, err := net.Listen("tcp", *listen)
	if err != nil {
		log.Fatal(err)
	}
	log.Printf("serving http://%s/metrics", listener.Addr())

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err = run(ctx, *servers, listener)
	stop()
	if !errors.Is(err, context.Canceled) {
		log.Fatal(err)
	}
}

func run(ctx context.Context, servers string, listener net.Listener) error {
	defer listener.Close()
	if servers == "" {
		memory := zktest.StartMemory()
		defer memory.Close()
		servers = memory.ConnectString()
	}
	hook, metrics, err := newMetrics()
	if err != nil {
		return err
	}
	// New does not wait for a connection, so the metrics also show an outage at the start.
	c, err := client.New(servers, hook)
	if err != nil {
		return err
	}
	defer c.Close()

	mux := http.NewServeMux()
	mux.Handle("GET /metrics", metrics)
	server := &http.Server{Handler: mux, ReadHeaderTimeout: 10 * time.Second}
	tasks, ctx := errgroup.WithContext(ctx)
	tasks.Go(func() error {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			return err
		}
		return nil
	})
	tasks.Go(func() error { return work(ctx, c) })
	<-ctx.Done()
	_ = server.Close() // which ends Serve
	return tasks.Wait()
}

// newMetrics returns the option that makes a client report, and the page that Prometheus scrapes.
func newMetrics() (client.Option, http.Handler, error) {
	registry := prometheus.NewRegistry()
	exporter, err := otelprom.New(otelprom.WithRegisterer(registry), otelprom.WithoutScopeInfo())
	if err != nil {
		return nil, nil, fmt.Errorf("make the exporter: %w", err)
	}
	provider := sdkmetric.NewMeterProvider(sdkmetric.WithReader(exporter))
	hook := oteldocent.NewHook(oteldocent.WithMeterProvider(provider))
	return client.WithHook(hook), promhttp.HandlerFor(registry, promhttp.HandlerOpts{}), nil
}

// work stands for your service. Each recipe has a name, which becomes the label docent_name.
func work(ctx context.Context, c *client.Client) error {
	janitor := election.New(c.Named("janitor"), "/metrics-example/janitor", fmt.Sprint("pid ", os.Getpid()))
	report := schedule.New(c.Named("report"), "/metrics-example/report", schedule.Every(20*time.Second))
	ledger := lock.New(c.Named("ledger"), "/metrics-example/ledger")
	reports := counter.New(c, "/metrics-example/reports")

	tasks, ctx := errgroup.WithContext(ctx)
	tasks.Go(func() error {
		return janitor.Run(ctx, func(ctx context.Context) error {
			<-ctx.Done()
			return nil
		})
	})
	tasks.Go(func() error {
		return report.Run(ctx, func(ctx context.Context, _ schedule.Run) error {
			_, err := reports.Add(ctx, 1)
			return err
		})
	})
	tasks.Go(func() error {
		for {
			err := ledger.Do(ctx, func(ctx context.Context) error {
				select {
				case <-time.After(20 * time.Second):
				case <-ctx.Done():
				}
				return nil
			})
			if err != nil && !errors.Is(err, lock.ErrLost) {
				return err
			}
		}
	})
	return tasks.Wait()
}
