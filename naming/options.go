package naming

import (
	"fmt"
	"time"

	"github.com/zkdocent/docent/client"
)

const defaultCooldown = 10 * time.Second

// An Option configures a call. One that does not apply to the call fails it with [client.ErrBadArguments].
// Given to [New], an option configures each call of the registry to which it applies.
type Option func(*options)

// A use is a kind of call that takes options.
type use string

const (
	registering     use = "Registry.Register"
	watchingService use = "Registry.Watch"
	inGroup         use = "a Group"
)

type options struct {
	spring     bool
	background bool
	picker     Picker
	cooldown   time.Duration
	emptyGrace time.Duration

	use     use   // of the call that the options are being applied to; empty for New
	misused error // names an option that does not apply to it
}

func (o options) with(opts []Option) options {
	for _, opt := range opts {
		opt(&o)
	}
	return o
}

// forCall returns o with the options of one call applied.
func (o options) forCall(u use, opts []Option) (options, error) {
	o.use = u
	o = o.with(opts)
	return o, o.misused
}

// only returns an option that applies to one kind of call.
func only(u use, name string, set func(*options)) Option {
	return func(o *options) {
		if o.use != "" && o.use != u {
			o.misused = fmt.Errorf("%w: %s is for %s, and not for %s", client.ErrBadArguments, name, u, o.use)
		}
		set(o)
	}
}

// WithSpringCloud makes Register write Spring Cloud Zookeeper's payload, which
// only Java programs that have Spring's class can read. Reading needs no option.
//
// Its instance_status is UP, or OUT_OF_SERVICE when the instance is disabled. A disabled instance
// gets that status also in a Payload of Spring's class.
func WithSpringCloud() Option {
	return only(registering, "WithSpringCloud", func(o *options) { o.spring = true })
}

// WithoutWaiting makes Register, Join and Watch return at once and carry on in
// the background, so that a program can start while ZooKeeper is down.
func WithoutWaiting() Option {
	return func(o *options) { o.background = true }
}

// WithStrategy sets how a watched service picks. The default is [RoundRobin].
func WithStrategy(picker Picker) Option {
	return only(watchingService, "WithStrategy", func(o *options) { o.picker = picker })
}

// WithCooldown sets how long Pick passes over an instance after
// [Service.ReportFailure]. The default is ten seconds.
func WithCooldown(d time.Duration) Option {
	return only(watchingService, "WithCooldown", func(o *options) { o.cooldown = d })
}

// WithEmptyGrace keeps a watched service's last instances for d after all have
// gone, marked stale. Their sessions may have expired while they still serve.
// A record with no usable address and port counts as gone.
//
// After an outage of its own, a [Service] keeps them for a while without this option.
func WithEmptyGrace(d time.Duration) Option {
	return only(watchingService, "WithEmptyGrace", func(o *options) { o.emptyGrace = d })
}
