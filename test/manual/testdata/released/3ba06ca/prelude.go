// What the manual's Go blocks may use without declaring it.
package docs

import (
	"context"
	"crypto/tls"
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"
	otelprom "go.opentelemetry.io/otel/exporters/prometheus"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/zkdocent/docent/barrier"
	"github.com/zkdocent/docent/client"
	"github.com/zkdocent/docent/configwatch"
	"github.com/zkdocent/docent/contrib/grpcresolver"
	"github.com/zkdocent/docent/contrib/kerberos"
	"github.com/zkdocent/docent/contrib/oteldocent"
	"github.com/zkdocent/docent/counter"
	"github.com/zkdocent/docent/election"
	"github.com/zkdocent/docent/lock"
	"github.com/zkdocent/docent/naming"
	"github.com/zkdocent/docent/queue"
	"github.com/zkdocent/docent/recipes"
	"github.com/zkdocent/docent/retry"
	"github.com/zkdocent/docent/rwlock"
	"github.com/zkdocent/docent/sasl"
	"github.com/zkdocent/docent/schedule"
	"github.com/zkdocent/docent/shard"
	"github.com/zkdocent/docent/zktest"
)

type Settings struct{ Workers int }

var (
	ctx       context.Context
	t         *testing.T
	db        *sql.DB
	tlsConfig *tls.Config

	c             *client.Client
	m             *lock.Mutex
	hold          *lock.Hold
	q             *queue.Queue
	registry      *naming.Registry
	debit, credit client.Op

	servers, password, id string
	a, b, data, payload   []byte
	steps                 []func()
	withInterest          func(int64) int64

	work, encode, render, redraw, serve func(context.Context) error
	report                              func(context.Context, time.Time) error
	send                                func(context.Context, []byte) error
)
